// Answers to a radius search go to the rank that asked, so its queries visit the owners straight from there.
#include "domain/range/radius.hpp"

#include "domain/fields.hpp"
#include "domain/visits.hpp"
#include "src/search/kernels.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The queries of a radius search, on their own rank and in their own order.
template <class Real>
struct Askers {
  Admitted<Real> separate;
  Buffer<Real> coordinates;
  PointSource<Real> source;
  Memory memory;
  Buffer<Real> ownLimits;
  Limits<Real> limits;
  Buffer<i64> ids;
  bool excludeSelf;

  const Buffer<i64>* excludedIds() const { return excludeSelf ? &ids : nullptr; }
};

template <class Real>
Askers<Real> prepare(const Forest<Real>& forest, const RadiusOptions& options) {
  const Runtime& runtime = forest.runtime;
  Device& device = runtime.device;
  Askers<Real> askers{.memory = options.queries ? options.queries->memory : forest.memory,
                      .excludeSelf = options.exclude_self};
  if (options.queries) {
    askers.separate = forest.admit(*options.queries, "query");
    askers.source = askers.separate.source;
    if (options.exclude_self) askers.ids = readNaturals(runtime, options.query_ids, "query ids");
  } else {
    askers.coordinates = forest.givenCoordinates();
    askers.source =
        PointSource<Real>::rows(askers.coordinates.data(), forest.facts.given, forest.dimensions(), forest.space);
    if (options.exclude_self) {
      askers.ids = forest.placement.backward(
          tabulate<i64>(device, forest.owned(), [id = forest.ids()] KITH_DEVICE(i64 i) { return id(i); }).data());
    }
  }
  if (options.radii) {
    const Buffer<double> radii = readReals(runtime, options.radii, "radii");
    askers.ownLimits = Buffer<Real>(device, radii.size());
    const auto square = [at = radii.data(), out = askers.ownLimits.data()] KITH_DEVICE(i64 i) -> u32 {
      out[i] = limitOf<Real>(at[i]);
      return at[i] < 0 ? i : kNone;
    };
    refuseItem(runtime, reduce(device, radii.size(), kNone, square, Least{}), "radii", "negative");
  }
  askers.limits = {limitOf<Real>(options.radius), askers.ownLimits.data()};
  return askers;
}

/// A round of visitors, in order along the curve, with what each finds among the owned points.
template <class Real>
struct Hosted {
  PointBlocks<Real> visitors;
  Buffer<u32> excluded;
  Buffer<i128> sums;
};

template <class Real>
Hosted<Real> host(const Forest<Real>& forest, const Visit<Real>& visit, const WeightsView& weights,
                  const Buffer<i64>* excludedIds, const Buffer<u32>& placeOf) {
  Device& device = forest.runtime.device;
  const i64 count = visit.visitors.count;
  Hosted<Real> hosted{sortIntoBlocks(device, visit.visitors, forest.curve), {}, {device, count}};
  run(device,
      TallyTask<Real>{
          forest.tree.view, hosted.visitors.view(), weights, {.each = visit.limits.data()}, hosted.sums.data()});
  if (excludedIds == nullptr) return hosted;

  hosted.excluded = forest.numbersOf(visit.bring(device, excludedIds->data()).data(), count);
  forEach(device, count,
          [visitors = visit.visitors, points = forest.tree.view.points, limits = visit.limits.data(),
           excluded = hosted.excluded.data(), places = placeOf.data(), sums = hosted.sums.data()] KITH_DEVICE(i64 i) {
            if (excluded[i] == kNone) return;
            if (distanceSquared(visitors(i), points(places[excluded[i]]), visitors.space.period, points.dimensions) <=
                limits[i])
              --sums[i];
          });
  return hosted;
}

void addToQueries(Device& device, const Buffer<u32>& queries, const Buffer<i128>& answers, i128* sums) {
  forEach(device, queries.size(), [sums, at = queries.data(), answer = answers.data()] KITH_DEVICE(i64 visit) {
    atomic::addWide(sums + at[visit], answer[visit]);
  });
}

/// With one more entry, for a scan.
Buffer<i64> narrowed(Device& device, const Buffer<i128>& sums) {
  return tabulate<i64>(device, sums.size() + 1, [at = sums.data(), count = sums.size()] KITH_DEVICE(i64 i) {
    return i < count ? static_cast<i64>(at[i]) : 0;
  });
}

template <class Real>
struct Entries {
  Buffer<Real> squares;
  Buffer<i64> ids;
};

/// Lists the owned points for each visitor, and sends the lists back. They arrive in the order that the visits left.
template <class Real>
Entries<Real> answerVisitors(const Forest<Real>& forest, const Visit<Real>& visit, const Hosted<Real>& hosted,
                             Buffer<i64> offsets) {
  Device& device = forest.runtime.device;
  const i64 total = scanCounts(device, offsets);
  Buffer<Real> squares(device, total);
  Buffer<u32> numbers(device, total);
  run(device, ListTask<Real>{forest.tree.view,
                             hosted.visitors.view(),
                             {.each = visit.limits.data()},
                             hosted.excluded.data(),
                             offsets.data(),
                             squares.data(),
                             numbers.data()});
  auto ids =
      tabulate<i64>(device, total, [id = forest.ids(), at = numbers.data()] KITH_DEVICE(i64 i) { return id(at[i]); });
  if (forest.runtime.comm.size() == 1) return {std::move(squares), std::move(ids)};

  const Buffer<u32> sources = visit.route.sources();
  const Route route(forest.runtime,
                    tabulate<u32>(device, total,
                                  [starts = offsets.data(), rankOf = sources.data(), count = sources.size()]
                                  KITH_DEVICE(i64 entry) { return rankOf[segmentOf(starts, count, entry)]; }));
  return {route.forward(squares.data()), route.forward(ids.data())};
}

/// Merges the lists that each query got from several ranks, by counting the entries before each. Takes roots.
template <class Real>
Entries<Real> mergeLists(Device& device, const Visit<Real>& visit, const Entries<Real>& arrived,
                         const Buffer<i64>& lengths, const i64* rowStarts, i64 firstEntry) {
  const i64 visits = visit.queries.size();
  const u32* const order = visit.route.sendOrder().data();
  Buffer<u32> turns(device, visits);
  auto starts =
      tabulate<i64>(device, visits + 1, [=, length = lengths.data(), turnOf = turns.data()] KITH_DEVICE(i64 turn) {
        if (turn == visits) return i64{0};
        turnOf[order[turn]] = turn;
        return length[order[turn]];
      });
  const i64 total = scanCounts(device, starts);

  Entries<Real> merged{{device, total}, {device, total}};
  forEach(device, total,
          [=, start = starts.data(), turnOf = turns.data(), queries = visit.queries.data(),
           squares = arrived.squares.data(), ids = arrived.ids.data(), toDistances = merged.squares.data(),
           toIds = merged.ids.data()] KITH_DEVICE(i64 entry) {
            const i64 turn = segmentOf(start, visits, entry);
            const u32 query = queries[order[turn]];
            i64 at = rowStarts[query] - firstEntry + entry - start[turn];
            i64 sibling = order[turn];
            while (sibling > 0 && queries[sibling - 1] == query) --sibling;
            for (; sibling < visits && queries[sibling] == query; ++sibling) {
              const i64 first = start[turnOf[sibling]];
              if (turnOf[sibling] == turn) continue;
              at += firstWhere(start[turnOf[sibling] + 1] - first, [&](i64 i) {
                return squares[first + i] > squares[entry] ||
                       (squares[first + i] == squares[entry] && ids[first + i] > ids[entry]);
              });
            }
            toDistances[at] = squareRoot(squares[entry]);
            toIds[at] = ids[entry];
          });
  return merged;
}

constexpr i64 kBytesPerVisit = 160;

}  // namespace

template <class Real>
Buffer<i128> weighWithin(const Forest<Real>& forest, const PointSource<Real>& queries, Limits<Real> limits,
                         const WeightsView& weights, const Buffer<i64>* excludedIds) {
  const Runtime& runtime = forest.runtime;
  Device& device = runtime.device;
  const auto blocks = gatherBlocks<Real>(device, queries, nullptr, queries.count, forest.dimensions());
  const Buffer<u32> placeOf = excludedIds != nullptr ? placesOf(device, forest.tree.view.points) : Buffer<u32>();
  auto sums = Buffer<i128>::filled(device, queries.count, 0);
  const i64 most = runtime.batchBytes(greater(forest.owned(), queries.count)) / kBytesPerVisit;
  forEachVisit<Real>(forest, blocks.view(), blocks.numbers.data(), queries.count, {Audience::everyone, limits}, most,
                     [&](const Visit<Real>& visit) {
                       const Hosted<Real> hosted = host(forest, visit, weights, excludedIds, placeOf);
                       addToQueries(device, visit.queries, visit.route.backward(hosted.sums.data()), sums.data());
                     });
  return sums;
}

template <class Real>
Array countWithin(const Forest<Real>& forest, const RadiusOptions& options, const Array& into) {
  const Runtime& runtime = forest.runtime;
  checkOptions(runtime, options, forest.facts, "radiusCounts");
  const Phase searching(runtime, "search");
  const Askers<Real> askers = prepare(forest, options);
  Array result = makeResult(runtime, into, askers.source.count, 1, Scalar::int64, askers.memory, "counts");
  const Buffer<i64> counts =
      narrowed(runtime.device, weighWithin(forest, askers.source, askers.limits, {}, askers.excludedIds()));
  storeRows(runtime, result, counts.data(), 0, result.rows());
  return result;
}

template <class Real>
NeighbourLists listWithin(const Forest<Real>& forest, const RadiusOptions& options) {
  const Runtime& runtime = forest.runtime;
  Device& device = runtime.device;
  checkOptions(runtime, options, forest.facts, "radiusSearch");
  const Phase searching(runtime, "search");
  const Askers<Real> askers = prepare(forest, options);
  const i64 count = askers.source.count;
  Buffer<i64> offsets = narrowed(device, weighWithin(forest, askers.source, askers.limits, {}, askers.excludedIds()));
  const i64 total = scanCounts(device, offsets);

  constexpr i64 kEntryBytes = sizeof(Real) + sizeof(i64);
  Device& holder = runtime.holding(askers.memory);
  if (const i64 available = holder.availableBytes(); total > available / kEntryBytes)
    refuseLists(total, kEntryBytes, available);
  NeighbourLists lists{holder.allocateArray(count + 1, 1, Scalar::int64),
                       holder.allocateArray(total, 1, scalar_of<Real>), holder.allocateArray(total, 1, Scalar::int64)};
  storeRows(runtime, lists.offsets, offsets.data(), 0, count + 1);

  const auto blocks = gatherBlocks<Real>(device, askers.source, nullptr, count, forest.dimensions());
  const Buffer<u32> placeOf = options.exclude_self ? placesOf(device, forest.tree.view.points) : Buffer<u32>();
  const i64 budget = runtime.batchBytes(greater(forest.owned(), count));
  const i64 mostEntries = budget / (4 * kEntryBytes) + 1;
  inRounds(runtime, 0, count, [&](i64 begin, i64 end, bool divisible) -> i64 {
    const i64 excess = runtime.comm.max(divideUp(offsets.read(end) - offsets.read(begin), mostEntries));
    if (divisible && excess > 1) return excess;
    runtime.reportProgress("search", begin, count);
    forEachVisit<Real>(forest, blocks.view(), blocks.numbers.data() + begin, end - begin,
                       {Audience::everyone, askers.limits}, budget / kBytesPerVisit, [&](const Visit<Real>& visit) {
                         const Hosted<Real> hosted = host(forest, visit, {}, askers.excludedIds(), placeOf);
                         Buffer<i64> lengths = narrowed(device, hosted.sums);
                         const Buffer<i64> returned = visit.route.backward(lengths.data());
                         const i64 first = offsets.read(begin + visit.begin);
                         const Entries<Real> merged =
                             mergeLists(device, visit, answerVisitors(forest, visit, hosted, std::move(lengths)),
                                        returned, offsets.data(), first);
                         storeRows(runtime, lists.distances, merged.squares.data(), first, merged.squares.size());
                         storeRows(runtime, lists.indices, merged.ids.data(), first, merged.ids.size());
                       });
    return 1;
  });
  return lists;
}

template Buffer<i128> weighWithin(const Forest<float>&, const PointSource<float>&, Limits<float>, const WeightsView&,
                                  const Buffer<i64>*);
template Buffer<i128> weighWithin(const Forest<double>&, const PointSource<double>&, Limits<double>, const WeightsView&,
                                  const Buffer<i64>*);
template Array countWithin(const Forest<float>&, const RadiusOptions&, const Array&);
template Array countWithin(const Forest<double>&, const RadiusOptions&, const Array&);
template NeighbourLists listWithin(const Forest<float>&, const RadiusOptions&);
template NeighbourLists listWithin(const Forest<double>&, const RadiusOptions&);

}  // namespace kith::KITH_BACKEND
