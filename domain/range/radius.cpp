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

/// A round of visitors, in order along the curve, and the number of the point that each leaves out.
template <class Real>
struct Hosted {
  PointBlocks<Real> visitors;
  Buffer<u32> excluded;
};

template <class Real>
Hosted<Real> host(const Forest<Real>& forest, const Visit<Real>& visit, const Buffer<i64>* excludedIds) {
  Device& device = forest.runtime.device;
  Hosted<Real> hosted{sortIntoBlocks(device, visit.visitors, forest.curve)};
  if (excludedIds != nullptr) {
    hosted.excluded = forest.numbersOf(visit.bring(device, excludedIds->data()).data(), visit.visitors.count);
  }
  return hosted;
}

/// The weight that each visitor finds among the owned points.
template <class Real>
Buffer<i128> weigh(const Forest<Real>& forest, const Visit<Real>& visit, const Hosted<Real>& hosted,
                   const WeightsView& weights) {
  Device& device = forest.runtime.device;
  Buffer<i128> found(device, visit.visitors.count);
  i128* const sums = found.data();
  run(device, TallyTask<Real>{forest.tree.view, hosted.visitors.view(), weights, {.each = visit.limits.data()}, sums});
  if (hosted.excluded.empty()) return found;

  forEach(device, found.size(),
          [sums, visitors = visit.visitors, points = forest.tree.view.points, limits = visit.limits.data(),
           excluded = hosted.excluded.data(), places = forest.places()] KITH_DEVICE(i64 i) {
            if (excluded[i] == kNone) return;
            if (distanceSquared(visitors(i), points(places[excluded[i]]), visitors.space.period, points.dimensions) <=
                limits[i])
              --sums[i];
          });
  return found;
}

void addToQueries(Device& device, const Buffer<u32>& queries, const Buffer<i128>& answers, i128* sums) {
  forEach(device, queries.size(), [sums, at = queries.data(), answer = answers.data()] KITH_DEVICE(i64 visit) {
    atomic::addWide(sums + at[visit], answer[visit]);
  });
}

/// With one more entry, for a scan.
template <class Count>
Buffer<i64> scannable(Device& device, const Buffer<Count>& counts) {
  return tabulate<i64>(device, counts.size() + 1, [at = counts.data(), size = counts.size()] KITH_DEVICE(i64 i) {
    return i < size ? static_cast<i64>(at[i]) : 0;
  });
}

/// What each visit finds, in the order in which they are paid, which is the same however they fall into rounds.
class VisitCounts {
 public:
  explicit VisitCounts(Device& device) : device_(device) {}

  void append(const Buffer<i128>& counts) {
    if (size_ + counts.size() > counts_.size()) {
      Buffer<u32> longer(device_, greater(size_ + counts.size(), 2 * size_));
      device_.copy(longer.data(), counts_.data(), size_ * sizeof(u32));
      counts_ = std::move(longer);
    }
    forEach(device_, counts.size(), [from = counts.data(), to = counts_.data() + size_] KITH_DEVICE(i64 i) {
      to[i] = static_cast<u32>(from[i]);
    });
    size_ += counts.size();
  }

  const u32* data() const { return counts_.data(); }

 private:
  Device& device_;
  Buffer<u32> counts_;
  i64 size_ = 0;
};

template <class Real>
struct Entries {
  Buffer<Real> squares;
  Buffer<i64> ids;
};

/// Lists the owned points for each visitor, and sends the lists back. They arrive in the order that the visits left.
template <class Real>
Entries<Real> answerVisitors(const Forest<Real>& forest, const Visit<Real>& visit, const Hosted<Real>& hosted,
                             const Buffer<i64>& offsets, i64 total) {
  Device& device = forest.runtime.device;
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
  return {route.forwardSorted(squares.data()), route.forwardSorted(ids.data())};
}

/// Merges the lists that each query got from several ranks, by counting the entries before each. Takes roots.
template <class Real>
Entries<Real> mergeLists(Device& device, const Visit<Real>& visit, const Entries<Real>& arrived, const u32* lengths,
                         const i64* rowStarts, i64 firstEntry) {
  const i64 visits = visit.queries.size();
  const u32* const order = visit.route.sendOrder().data();
  Buffer<u32> turns(device, visits);
  auto starts = tabulate<i64>(device, visits + 1, [=, turnOf = turns.data()] KITH_DEVICE(i64 turn) {
    if (turn == visits) return 0U;
    turnOf[order[turn]] = turn;
    return lengths[order[turn]];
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

/// As `weighWithin`. Notes the share of each visit in `byVisit`, if that is given.
template <class Real>
Buffer<i128> weighVisits(const Forest<Real>& forest, const PointBlocks<Real>& queries, Limits<Real> limits,
                         const WeightsView& weights, const Buffer<i64>* excludedIds, VisitCounts* byVisit) {
  const Runtime& runtime = forest.runtime;
  auto sums = Buffer<i128>::filled(runtime.device, queries.count, 0);
  const i64 most = runtime.batchBytes(greater(forest.owned(), queries.count)) / kBytesPerVisit;
  forEachVisit<Real>(forest, queries.view(), queries.numbers.data(), queries.count, {Audience::everyone, limits}, most,
                     [&](const Visit<Real>& visit) {
                       const Buffer<i128> answers =
                           visit.route.backward(weigh(forest, visit, host(forest, visit, excludedIds), weights).data());
                       addToQueries(runtime.device, visit.queries, answers, sums.data());
                       if (byVisit != nullptr) byVisit->append(answers);
                     });
  return sums;
}

template <class Real>
PointBlocks<Real> inBlocks(const Forest<Real>& forest, const PointSource<Real>& queries) {
  return gatherBlocks<Real>(forest.runtime.device, queries, nullptr, queries.count, forest.dimensions());
}

}  // namespace

template <class Real>
Buffer<i128> weighWithin(const Forest<Real>& forest, const PointSource<Real>& queries, Limits<Real> limits,
                         const WeightsView& weights, const Buffer<i64>* excludedIds) {
  return weighVisits(forest, inBlocks(forest, queries), limits, weights, excludedIds, nullptr);
}

template <class Real>
Array countWithin(const Forest<Real>& forest, const RadiusOptions& options, const Array& into) {
  const Runtime& runtime = forest.runtime;
  checkOptions(runtime, options, forest.facts, "radiusCounts");
  const Phase searching(runtime, "search");
  const Askers<Real> askers = prepare(forest, options);
  Array result = makeResult(runtime, into, askers.source.count, 1, Scalar::int64, askers.memory, "counts");
  const Buffer<i64> counts =
      scannable(runtime.device, weighWithin(forest, askers.source, askers.limits, {}, askers.excludedIds()));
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
  const PointBlocks<Real> blocks = inBlocks(forest, askers.source);
  VisitCounts counts(device);
  Buffer<i64> offsets =
      scannable(device, weighVisits(forest, blocks, askers.limits, {}, askers.excludedIds(), &counts));
  const i64 total = scanCounts(device, offsets);

  constexpr i64 kEntryBytes = sizeof(Real) + sizeof(i64);
  Device& holder = runtime.holding(askers.memory);
  if (const i64 available = holder.availableBytes(); total > available / kEntryBytes)
    refuseLists(total, kEntryBytes, available);
  NeighbourLists lists{holder.allocateArray(count + 1, 1, Scalar::int64),
                       holder.allocateArray(total, 1, scalar_of<Real>), holder.allocateArray(total, 1, Scalar::int64)};
  storeRows(runtime, lists.offsets, offsets.data(), 0, count + 1);

  const i64 budget = runtime.batchBytes(greater(forest.owned(), count));
  const i64 mostEntries = budget / (4 * kEntryBytes);
  const u32* lengths = counts.data();
  const auto list = [&](const Visit<Real>& visit) -> i64 {
    const i64 first = offsets.read(visit.begin);
    Buffer<i64> starts = scannable(device, visit.route.forward(lengths));
    const i64 answered = scanCounts(device, starts);
    const i64 excess = greater(excessOf(offsets.read(visit.end) - first, mostEntries, visit.end - visit.begin),
                               excessOf(answered, mostEntries, visit.visitors.count));
    if (const i64 times = runtime.comm.max(excess); times > 1) return times;

    runtime.reportProgress("search", visit.begin, count);
    const Entries<Real> arrived =
        answerVisitors(forest, visit, host(forest, visit, askers.excludedIds()), starts, answered);
    const Entries<Real> merged = mergeLists(device, visit, arrived, lengths, offsets.data(), first);
    storeRows(runtime, lists.distances, merged.squares.data(), first, merged.squares.size());
    storeRows(runtime, lists.indices, merged.ids.data(), first, merged.ids.size());
    lengths += visit.queries.size();
    return 1;
  };
  offerVisits<Real>(forest, blocks.view(), blocks.numbers.data(), count, {Audience::everyone, askers.limits},
                    budget / kBytesPerVisit, list);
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
