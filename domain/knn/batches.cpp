#include "domain/knn/batches.hpp"

#include "domain/directory.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Merges each traveller's row with its row of `columns` halo points, in place.
template <class Real>
void mergeRows(Device& device, NeighbourBatch<Real>& batch, i64 k, const Buffer<u32>& travellers,
               const Real* haloSquares, const u32* haloNumbers, i64 columns) {
  forEach(device, travellers.size(),
          [=, rows = travellers.data(), allSquares = batch.squares.data(), allSlots = batch.slots.data(),
           ids = batch.ids] KITH_DEVICE(i64 traveller) {
            Real* const squares = allSquares + rows[traveller] * k;
            u32* const slots = allSlots + rows[traveller] * k;
            const Real* const theirSquares = haloSquares + traveller * columns;
            const u32* const theirs = haloNumbers + traveller * columns;
            const auto precedes = [&](i64 their, i64 my) {
              if (theirSquares[their] != squares[my]) return theirSquares[their] < squares[my];
              return theirs[their] != kNone && ids(ids.ownedCount + theirs[their]) < ids(slots[my]);
            };
            i64 taken = 0;
            while (taken < columns && precedes(taken, k - 1 - taken)) ++taken;
            for (i64 kept = k - taken; taken > 0;) {
              const i64 to = kept + taken - 1;
              if (kept > 0 && precedes(taken - 1, kept - 1)) {
                squares[to] = squares[--kept];
                slots[to] = slots[kept];
              } else {
                squares[to] = theirSquares[--taken];
                slots[to] = ids.ownedCount + theirs[taken];
              }
            }
          });
}

/// Separate queries exclude a point by its id, and it may be on any rank.
template <class Real>
bool excludesById(const PlacedQueries<Real>& queries, const NeighbourRequest& request) {
  return request.excludeSelf && queries.layout != QueryLayout::own;
}

/// Searches the halo for the travellers alone.
template <class Real>
void searchHalo(const Forest<Real>& forest, NeighbourBatch<Real>& batch, const NeighbourRequest& request,
                const Buffer<u32>& travellers, const Buffer<Real>& limits) {
  Device& device = forest.runtime.device;
  const Halo& halo = batch.halo;
  const int width = forest.dimensions();
  const Buffer<u32> lentPlaces = gather(device, forest.places(), halo.lent);
  const Buffer<Real> coordinates = halo.route->forwardSorted(
      interleave<Real>(device, forest.tree.view.points, lentPlaces.data(), lentPlaces.size(), width, width).data(),
      width);
  if (halo.ids.empty()) return;

  const auto source = PointSource<Real>::rows(coordinates.data(), halo.ids.size(), width, forest.space);
  const LocalTree<Real> tree = buildTree(device, source, forest.curve);
  const auto queries = gatherBlocks<Real>(device, batch.queries.view, travellers.data(), travellers.size(), width);
  const Buffer<Real> ownLimits = gather(device, limits.data(), travellers);
  const bool excludes = excludesById(batch.queries, request);
  const Buffer<u32> places = excludes ? placesOf(device, tree.view.points) : Buffer<u32>();
  const auto excluded = tabulate<u32>(device, excludes ? travellers.size() : 0,
                                      [ids = asSigned(halo.ids.data()), count = halo.ids.size(), at = travellers.data(),
                                       id = batch.queries.ids, numbers = batch.queries.view.numbers]
                                      KITH_DEVICE(i64 i) { return findSorted(ids, count, id(numbers[at[i]])); });
  const u32 columns = lesser(request.k, halo.ids.size());
  Buffer<Real> squares(device, travellers.size() * columns);
  Buffer<u32> numbers(device, travellers.size() * columns);
  const NearestTask<Real> task{.tree = tree.view,
                               .queries = queries.view(),
                               .k = columns,
                               .limits = {.each = ownLimits.data()},
                               .excluded = excluded.data(),
                               .sink = {squares.data(), numbers.data(), columns},
                               .places = places.data()};
  run(device, task, tree.curve, QueryLayout::dense);
  mergeRows(device, batch, request.k, travellers, squares.data(), numbers.data(), columns);
}

/// Makes rows that are right for the owned points right for all points.
template <class Real>
void complete(const Forest<Real>& forest, NeighbourBatch<Real>& batch, const NeighbourRequest& request) {
  Device& device = forest.runtime.device;
  const Phase exchanging(forest.runtime, "halo");
  const i64 k = request.k;
  const auto limits = tabulate<Real>(
      device, roundUp(batch.size(), kWidth),
      [k, count = batch.size(), squares = batch.squares.data(), limit = limitOf<Real>(request.maxDistance)]
      KITH_DEVICE(i64 query) { return lesser(squares[lesser(query + 1, count) * k - 1], limit); });
  Reach<Real> reach{.limits = {.each = limits.data()}};
  const Buffer<u32> travellers = findTravellers(forest, batch.queries.view, reach);

  Buffer<i64> lastIds(device, batch.size());  // set for the travellers alone
  forEach(device, travellers.size(),
          [k, at = travellers.data(), slots = batch.slots.data(), ids = batch.ids, out = lastIds.data()]
          KITH_DEVICE(i64 i) { out[at[i]] = ids(slots[at[i] * k + k - 1]); });
  reach.lastIds = lastIds.data();
  batch.halo =
      importHalo(forest, batch.queries.view, travellers, reach, k + (excludesById(batch.queries, request) ? 1 : 0));
  batch.ids.halo = batch.halo.ids.data();
  searchHalo(forest, batch, request, travellers, limits);
}

/// The same on every rank.
template <class Real>
i64 countBatches(const Forest<Real>& forest, i64 queries, const NeighbourRequest& request) {
  const Runtime& runtime = forest.runtime;
  const bool overlaps = runtime.device.overlaps();
  const i64 held = (overlaps ? 2 : 1) * (sizeof(Real) + sizeof(u32));
  const i64 bytesPerQuery = 32 + request.k * (held + request.bytesPerNeighbour);
  const i64 most = roundUp(runtime.batchBytes(greater(forest.owned(), queries)) / bytesPerQuery + 1, kWidth);
  // All exchanges but the last batch's hide behind a search, if that is long enough.
  const i64 toOverlap = overlaps && runtime.comm.size() > 1 ? lesser<i64>(queries >> 21, 6) : 0;
  return runtime.comm.max(greater(divideUp(queries, most), toOverlap));
}

}  // namespace

template <class Real>
void searchOwned(const Forest<Real>& forest, const PlacedQueries<Real>& queries, const NeighbourRequest& request,
                 const RowSink<Real>& sink) {
  Device& device = forest.runtime.device;
  NearestTask<Real> task{.tree = forest.tree.view,
                         .queries = queries.view,
                         .k = static_cast<u32>(request.k),
                         .limits = {limitOf<Real>(request.maxDistance)},
                         .excluded = request.excludeSelf ? queries.view.numbers : nullptr,
                         .sink = sink};
  Buffer<u32> selves;
  if (excludesById(queries, request)) {
    selves = forest.numbersOf(idsOf(device, queries).data(), queries.view.count);
    task.excluded = selves.data();
    task.places = forest.places();
  }
  run(device, task, forest.tree.curve, queries.layout);
}

template <class Real>
void forEachBatch(const Forest<Real>& forest, const Queries<Real>& queries, const NeighbourRequest& request,
                  const std::function<void(NeighbourBatch<Real>&)>& consume, const std::function<void()>& afterEach) {
  const Runtime& runtime = forest.runtime;
  Device& device = runtime.device;
  const Phase searching(runtime, "search");
  const u32 k = request.k;
  i64 searched = 0;
  queries.forEachRound([&](const PlacedQueries<Real>& placed) {
    const i64 count = placed.view.count;
    const i64 batches = countBatches(forest, count, request);
    const i64 step = roundUp(divideUp(count, greater<i64>(batches, 1)), kWidth);
    NeighbourBatch<Real> next;
    const auto start = [&](i64 which) {
      if (which == batches) return;
      const i64 size = greater<i64>(lesser(step, count - which * step), 0);
      next = {
          searched, placed.slice(size > 0 ? which * step : 0, size),          {device, size * k}, {device, size * k},
          {},       {forest.ids(), nullptr, static_cast<u32>(forest.owned())}};
      searchOwned(forest, next.queries, request, {next.squares.data(), next.slots.data(), k});
      searched += size;
    };
    start(0);
    for (i64 done = 0; done < batches; ++done) {
      runtime.reportProgress("search", done, batches);
      NeighbourBatch<Real> batch = std::exchange(next, {});
      const auto finish = [&] {
        if (runtime.comm.size() > 1) complete(forest, batch, request);
        const Phase returning(runtime, "return");
        consume(batch);
        batch = {};
      };
      searching.addOverlapped(device.overlap([&] { start(done + 1); }, finish));
      if (afterEach) afterEach();
    }
  });
  runtime.reportProgress("search", 1, 1);
}

template void searchOwned(const Forest<float>&, const PlacedQueries<float>&, const NeighbourRequest&,
                          const RowSink<float>&);
template void searchOwned(const Forest<double>&, const PlacedQueries<double>&, const NeighbourRequest&,
                          const RowSink<double>&);
template void forEachBatch(const Forest<float>&, const Queries<float>&, const NeighbourRequest&,
                           const std::function<void(NeighbourBatch<float>&)>&, const std::function<void()>&);
template void forEachBatch(const Forest<double>&, const Queries<double>&, const NeighbourRequest&,
                           const std::function<void(NeighbourBatch<double>&)>&, const std::function<void()>&);

}  // namespace kith::KITH_BACKEND
