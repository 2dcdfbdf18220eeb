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

/// Searches the halo for the travellers alone.
template <class Real>
void searchHalo(const Forest<Real>& forest, NeighbourBatch<Real>& batch, i64 k, const Buffer<u32>& travellers,
                const Buffer<Real>& limits, const i64* excludedIds, const Buffer<u32>& placeOf) {
  Device& device = forest.runtime.device;
  const Halo& halo = batch.halo;
  const int width = forest.dimensions();
  const Buffer<u32> lentPlaces = gather(device, placeOf.data(), halo.lent);
  const Buffer<Real> coordinates = halo.route->forward(
      interleave<Real>(device, forest.tree.view.points, lentPlaces.data(), lentPlaces.size(), width, width).data(),
      width);
  if (halo.ids.empty()) return;

  const auto source = PointSource<Real>::rows(coordinates.data(), halo.ids.size(), width, forest.space);
  const LocalTree<Real> tree = buildTree(device, source, forest.curve);
  const auto queries = gatherBlocks<Real>(device, batch.queries, travellers.data(), travellers.size(), width);
  const Buffer<Real> ownLimits = gather(device, limits.data(), travellers);
  const auto excluded =
      tabulate<u32>(device, excludedIds != nullptr ? travellers.size() : 0,
                    [=, ids = asSigned(halo.ids.data()), count = halo.ids.size(), at = travellers.data()]
                    KITH_DEVICE(i64 i) { return findSorted(ids, count, excludedIds[at[i]]); });
  const u32 columns = lesser(k, halo.ids.size());
  Buffer<Real> squares(device, travellers.size() * columns);
  Buffer<u32> numbers(device, travellers.size() * columns);
  const NearestTask<Real> task{tree.view,       queries.view(),
                               columns,         {.each = ownLimits.data()},
                               excluded.data(), {squares.data(), numbers.data(), columns}};
  run(device, task, tree.curve, QueryLayout::dense);
  mergeRows(device, batch, k, travellers, squares.data(), numbers.data(), columns);
}

/// Makes rows that are right for the owned points right for all points.
template <class Real>
void complete(const Forest<Real>& forest, NeighbourBatch<Real>& batch, i64 k, Real limit, bool foreignSelves,
              const i64* queryIds, const Buffer<u32>& placeOf) {
  Device& device = forest.runtime.device;
  const Phase exchanging(forest.runtime, "halo");
  Buffer<Real> limits(device, batch.queries.count);
  const auto lastIds = tabulate<i64>(device, batch.queries.count,
                                     [=, squares = batch.squares.data(), slots = batch.slots.data(), ids = batch.ids,
                                      out = limits.data()] KITH_DEVICE(i64 query) {
                                       const i64 last = (query + 1) * k - 1;
                                       out[query] = lesser(squares[last], limit);
                                       return ids(slots[last]);
                                     });
  const Reach<Real> reach{.limits = {.each = limits.data()}, .lastIds = lastIds.data()};
  const Buffer<u32> travellers = findTravellers(forest, batch.queries, reach);
  batch.halo = importHalo(forest, batch.queries, travellers, reach, k + (foreignSelves ? 1 : 0));
  batch.ids.halo = batch.halo.ids.data();
  searchHalo(forest, batch, k, travellers, limits, queryIds, placeOf);
}

}  // namespace

template <class Real>
void forEachBatch(const Forest<Real>& forest, const Queries<Real>& queries, const NeighbourRequest& request,
                  const std::function<void(NeighbourBatch<Real>&)>& consume) {
  const Runtime& runtime = forest.runtime;
  Device& device = runtime.device;
  const Phase searching(runtime, "search");
  const bool distributed = runtime.comm.size() > 1;
  const bool foreignSelves = request.excludeSelf && queries.layout != QueryLayout::own;
  const Real limit = limitOf<Real>(request.maxDistance);
  const Buffer<u32> placeOf = distributed ? placesOf(device, forest.tree.view.points) : Buffer<u32>();

  const u32 k = request.k;
  const i64 count = queries.view.count;
  const i64 bytesPerQuery = 32 + k * (sizeof(Real) + sizeof(u32) + request.bytesPerNeighbour);
  const i64 most = roundUp(runtime.batchBytes(greater(forest.owned(), count)) / bytesPerQuery + 1, kWidth);
  const i64 batches = runtime.comm.max(divideUp(count, most));
  const i64 step = roundUp(divideUp(count, greater<i64>(batches, 1)), kWidth);
  for (i64 done = 0; done < batches; ++done) {
    runtime.reportProgress("search", done, batches);
    const i64 first = done * step < count ? done * step : 0;
    const i64 size = done * step < count ? lesser(step, count - first) : 0;
    NeighbourBatch<Real> batch{first,
                               queries.view.slice(first, size),
                               {device, size * k},
                               {device, size * k},
                               {},
                               {forest.ids(), nullptr, static_cast<u32>(forest.owned())}};
    const Buffer<i64> queryIds = foreignSelves ? byPlace(device, batch.queries, queries.ids) : Buffer<i64>();
    const Buffer<u32> selves = forest.numbersOf(queryIds.data(), queryIds.size());
    const u32* const excluded = foreignSelves ? selves.data() : request.excludeSelf ? batch.queries.numbers : nullptr;
    const NearestTask<Real> task{forest.tree.view, batch.queries, k,
                                 {limit},          excluded,      {batch.squares.data(), batch.slots.data(), k}};
    run(device, task, forest.tree.curve, queries.layout);
    if (distributed) complete(forest, batch, k, limit, foreignSelves, queryIds.data(), placeOf);
    consume(batch);
  }
  runtime.reportProgress("search", 1, 1);
}

template void forEachBatch(const Forest<float>&, const Queries<float>&, const NeighbourRequest&,
                           const std::function<void(NeighbourBatch<float>&)>&);
template void forEachBatch(const Forest<double>&, const Queries<double>&, const NeighbourRequest&,
                           const std::function<void(NeighbourBatch<double>&)>&);

}  // namespace kith::KITH_BACKEND
