#include "domain/range/radius_search.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr i64 kBytesPerExport = 160;

/// Queries in order along the curve, as they are searched among the owned points. Arrays go by their local indices.
template <class Real>
struct OwnedSearch {
  const DistributedTree<Real>& tree;
  PointsView<Real> queries;
  QueryLayout layout;
  Limits<Real> limits;
  const TreeIndex* excluded;

  void count(i64* counts) const {
    Device& device = tree.runtime.device;
    countInRange(device, CountTask<Real>{tree.local.view, queries, limits, counts}, tree.local.curve, layout);
    if (excluded == nullptr) return;
    forEach(device, queries.count,
            [counts, asked = queries, points = tree.local.view.points, period = tree.space.period, limitOf = limits,
             leftOut = excluded] KITH_DEVICE(i64 query) {
              const LocalIndex index = asked.localIndices[query];
              if (leftOut[index] == kNone) return;
              if (distanceSquared(asked(query), points(leftOut[index]), period, points.dimensions) <= limitOf[index])
                --counts[index];
            });
  }

  void list(const i64* offsets, i64 entries, RowSink<Real> sink, bool sorts) const {
    sink.ids = tree.ids();
    const ListTask<Real> task{tree.local.view, queries, limits, excluded, offsets, entries, sink, sorts};
    listInRange(tree.runtime.device, task, tree.local.curve, layout);
  }
};

/// The tree index of the point with each id, or `kNone` where this rank owns none.
template <class Real>
Buffer<TreeIndex> findPoints(const DistributedTree<Real>& tree, const i64* ids, i64 count) {
  return toTreeIndices(tree.runtime.device, tree.localIndicesOf(ids, count).data(), count, tree.treeIndices());
}

/// The queries that a round brings to this rank. `exported` are the sender's. Collective.
template <class Real>
struct Imports {
  Imports(const DistributedTree<Real>& tree, const ExportRound<Real>& round, const PointsView<Real>& exported,
          const RadiusQueries<Real>& queries)
      : blocks(sortIntoBlocks(tree.runtime.device, round.imported, tree.curve)),
        search{tree, blocks.view(), queries.ofAllRanks, {0, round.limits.data()}, nullptr} {
    if (!queries.excludedIds) return;
    Device& device = tree.runtime.device;
    const Buffer<i64> ids = gather(device, *queries.excludedIds, gather(device, exported.localIndices, round.exported));
    excluded = findPoints(tree, round.plan.forward(ids.data()).data(), round.imported.count);
    search.excluded = excluded.data();
  }

  PointBlocks<Real> blocks;
  Buffer<TreeIndex> excluded;
  OwnedSearch<Real> search;
};

/// By row: the `limits`, but -1 for the `skipped` queries.
template <class Real>
Buffer<Real> limitsSkipping(Device& device, const PointsView<Real>& queries, Limits<Real> limits,
                            const Buffer<TreeIndex>& skipped) {
  auto byRow = tabulate<Real>(device, queries.count, [=] KITH_DEVICE(i64 row) { return limits[row]; });
  forEach(device, skipped.size(),
          [out = byRow.data(), at = skipped.data(), rows = queries.localIndices]
          KITH_DEVICE(i64 i) { out[rows[at[i]]] = -1; });
  return byRow;
}

/// Adds what each export `found` to the count of its query, and notes it in `lengths` if those are given.
template <class Real>
void addFound(Device& device, const ExportRound<Real>& round, const LocalIndex* rows, const Buffer<i64>& found,
              i64* counts, u32* lengths) {
  forEach(device, found.size(), [=, queries = round.exported.data(), at = found.data()] KITH_DEVICE(i64 i) {
    atomic::add(counts + rows[queries[i]], at[i]);
    if (lengths != nullptr) lengths[i] = static_cast<u32>(at[i]);
  });
}

template <class Real>
struct Entries {
  Buffer<Real> squares;
  Buffer<i64> ids;
};

/// Lists the owned points for each import, and sends the lists back. They arrive in the exports' send order.
template <class Real>
Entries<Real> listAndReturn(Device& device, const ExportRound<Real>& round, const Imports<Real>& imports,
                            const Buffer<i64>& offsets, i64 total) {
  Entries<Real> found{{device, total}, {device, total}};
  imports.search.list(offsets.data(), total,
                      RowSink<Real>{found.squares.data(), found.ids.data(), 0, nullptr, false, true}, true);
  const ListReturn way(round.plan, offsets);
  Entries<Real> arrived;
  arrived.squares = Buffer<Real>(device, way.received());
  arrived.ids = Buffer<i64>(device, way.received());
  way.send({{{arrived.squares.data(), found.squares.data(), sizeof(Real)},
             {arrived.ids.data(), found.ids.data(), sizeof(i64)}}});
  return arrived;
}

/// Where the list of each export starts among those that come back.
struct ArrivalOrder {
  Buffer<u32> sentAs;  ///< The inverse of the send order.
  Buffer<i64> starts;  ///< In send order.
  i64 entries;
};

template <class Real>
ArrivalOrder orderArrivals(Device& device, const ExportRound<Real>& round, const u32* lengths) {
  const i64 exports = round.exported.size();
  ArrivalOrder arrivals{{device, exports}};
  arrivals.starts =
      tabulate<i64>(device, exports + 1,
                    [=, order = round.plan.sendOrder().data(), sentAs = arrivals.sentAs.data()] KITH_DEVICE(i64 sent) {
                      if (sent == exports) return 0U;
                      sentAs[order[sent]] = sent;
                      return lengths[order[sent]];
                    });
  arrivals.entries = scanCounts(device, arrivals.starts);
  return arrivals;
}

/// Merges each query's lists from several ranks, by counting the entries before each.
template <class Real>
void mergeLists(Device& device, const ExportRound<Real>& round, const ArrivalOrder& arrivals,
                const Entries<Real>& arrived, const LocalIndex* rows, const i64* offsets, RowSink<Real> sink) {
  const i64 exports = round.exported.size();
  const Real* const squares = arrived.squares.data();
  const i64* const ids = arrived.ids.data();
  forEach(device, arrivals.entries,
          [=, start = arrivals.starts.data(), sentAs = arrivals.sentAs.data(), queries = round.exported.data(),
           order = round.plan.sendOrder().data()] KITH_DEVICE(i64 entry) {
            const i64 sent = segmentOf(start, exports, entry);
            const u32 query = queries[order[sent]];
            i64 at = offsets[rows[query]] + entry - start[sent];
            i64 sibling = order[sent];
            while (sibling > 0 && queries[sibling - 1] == query) --sibling;
            for (; sibling < exports && queries[sibling] == query; ++sibling) {
              const i64 first = start[sentAs[sibling]];
              if (sentAs[sibling] == sent) continue;
              at += firstWhere(start[sentAs[sibling] + 1] - first, [&](i64 i) {
                return squares[first + i] > squares[entry] ||
                       (squares[first + i] == squares[entry] && ids[first + i] > ids[entry]);
              });
            }
            sink.distances != nullptr ? sink.write(at, squares[entry], ids[entry]) : sink.setIndex(at, ids[entry]);
          });
}

}  // namespace

template <class Real>
RadiusSearch<Real>::RadiusSearch(const DistributedTree<Real>& tree, const RadiusQueries<Real>& queries)
    : tree_(tree),
      queries_(queries),
      sorted_(queries.points ? sortIntoBlocks(tree.runtime.device, *queries.points, tree.curve) : PointBlocks<Real>{}),
      view_(queries.points ? sorted_.view() : tree.local.view.points),
      layout_(queries.points ? layoutOf(view_.count, tree.owned()) : QueryLayout::own) {
  Device& device = tree.runtime.device;
  if (queries.excludedIds) excluded_ = findPoints(tree, *queries.excludedIds, view_.count);
  if (tree.runtime.comm.size() == 1) return;
  if (queries.limits.each != nullptr) {
    limitsInOrder_ = Buffer<Real>(device, roundUp(view_.count, kWidth));
    device.copyRows({limitsInOrder_.data(), queries.limits.each, limitsInOrder_.size(), sizeof(Real), nullptr,
                     asIntegers(view_.localIndices)});
  }
  boundary_ = findBoundaryQueries(tree, view_, reach(Targets::others));
  if (!boundary_.empty()) skipping_ = limitsSkipping(device, view_, queries.limits, boundary_);
}

template <class Real>
void RadiusSearch<Real>::exportBoundary(const Answer& answer) const {
  if (tree_.runtime.comm.size() == 1) return;
  const i64 budget = tree_.runtime.batchBytes(greater<i64>(tree_.owned(), view_.count));
  exportQueries<Real>(tree_, view_, boundary_.data(), boundary_.size(), reach(Targets::all), budget / kBytesPerExport,
                      [&](const ExportRound<Real>& round) { return answer(round, budget); });
}

template <class Real>
Buffer<i64> RadiusSearch<Real>::count(bool forLists) {
  Device& device = tree_.runtime.device;
  Buffer<i64> counts(device, i64{view_.count} + 1);
  OwnedSearch<Real>{tree_, view_, layout_, innerLimits(), excluded_.data()}.count(counts.data());
  i64 exports = 0;
  exportBoundary([&](const ExportRound<Real>& round, i64 /*bytesToSpend*/) {
    Buffer<i64> found(device, round.imported.count);
    Imports<Real>(tree_, round, view_, queries_).search.count(found.data());
    found = round.plan.backward(found.data());
    const i64 needed = forLists ? exports + found.size() : 0;
    if (needed > lengths_.size()) lengths_ = enlarged(device, lengths_, exports, greater(needed, 2 * exports));
    addFound(device, round, view_.localIndices, found, counts.data(), forLists ? lengths_.data() + exports : nullptr);
    exports += found.size();
    return RoundResult::done();
  });
  return counts;
}

template <class Real>
void RadiusSearch<Real>::list(const i64* offsets, i64 entries, RowSink<Real> sink, bool sorts) const {
  Device& device = tree_.runtime.device;
  OwnedSearch<Real>{tree_, view_, layout_, innerLimits(), excluded_.data()}.list(offsets, entries, sink, sorts);
  const u32* lengths = lengths_.data();
  exportBoundary([&](const ExportRound<Real>& round, i64 bytesToSpend) {
    const i64 most = bytesToSpend / i64{4 * (sizeof(Real) + sizeof(i64))};
    const ArrivalOrder arrivals = orderArrivals(device, round, lengths);
    Buffer<i64> starts = scannable(device, round.plan.forward(lengths));
    const i64 answered = scanCounts(device, starts);
    const i64 needed = greater(partsNeeded(arrivals.entries, most, round.end - round.begin),
                               partsNeeded(answered, most, round.imported.count));
    if (const i64 parts = tree_.runtime.comm.max(needed); parts > 1) return RoundResult::split(parts);

    const Entries<Real> arrived = listAndReturn(device, round, {tree_, round, view_, queries_}, starts, answered);
    mergeLists(device, round, arrivals, arrived, view_.localIndices, offsets, sink);
    lengths += round.exported.size();
    return RoundResult::done();
  });
}

template class RadiusSearch<float>;
template class RadiusSearch<double>;

}  // namespace kith::KITH_BACKEND
