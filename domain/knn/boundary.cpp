#include "domain/knn/boundary.hpp"

#include <algorithm>
#include <limits>

#include "domain/exchange/keys.hpp"
#include "domain/exchange/query_export.hpp"
#include "src/device/rows.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Ids travel in 32 bits if all of them fit.
struct PackedIds {
  void* data;
  bool wide;

  KITH_DEVICE i64 operator[](i64 i) const { return wide ? static_cast<i64*>(data)[i] : static_cast<u32*>(data)[i]; }

  KITH_DEVICE void set(i64 i, i64 id) const {
    if (wide) {
      static_cast<i64*>(data)[i] = id;
    } else {
      static_cast<u32*>(data)[i] = id;
    }
  }
};

/// Lists of candidates, end to end, each ascending by (square, id).
template <class Real>
struct CandidateLists {
  CandidateLists(Device& device, i64 count, bool wideIds) {
    squares = Buffer<Real>(device, count);
    idWords = Buffer<u32>(device, wideIds ? 2 * count : count);
    ids = {idWords.data(), wideIds};
  }

  Buffer<Real> squares;
  Buffer<u32> idWords;
  PackedIds ids{};
  std::vector<Buffer<u8>> attributes;
};

/// Searches for the imported queries. Fills `offsets` with where each one's list starts.
template <class Real>
CandidateLists<Real> findCandidates(const DistributedTree<Real>& tree, const ExportRound<Real>& round,
                                    const NeighbourRequest& request, u32 k, Buffer<i64>& offsets) {
  Device& device = tree.runtime.device;
  const i64 count = round.imported.count;
  const auto imported = gatherBlocks<Real>(device, round.imported, nullptr, count, tree.dimensions());
  Buffer<Real> squares(device, count * k);
  Buffer<LocalIndex> indices(device, count * k);
  const NearestTask<Real> task{
      tree.local.view, imported.view(), k, {.each = round.limits.data()}, nullptr, {squares.data(), indices.data(), k}};
  searchNearest(device, task, tree.local.curve, QueryLayout::dense);

  const LocalIndex* const found = indices.data();
  offsets = tabulate<i64>(device, count + 1, [=] KITH_DEVICE(i64 query) {
    return firstWhere(query < count ? k : 0, [=](i64 column) { return found[query * k + column] == kNoPoint; });
  });
  const i64 total = scanCounts(device, offsets);
  CandidateLists<Real> lists(device, total, tree.facts.largestId > std::numeric_limits<u32>::max());
  Buffer<LocalIndex> points(device, request.attributes.empty() ? 0 : total);
  const i64* const starts = offsets.data();
  forEachInRows(
      device, count, [=] KITH_DEVICE(i64 query) -> i64 { return starts[query + 1] - starts[query]; },
      [=, from = squares.data(), id = tree.ids(), toSquares = lists.squares.data(), toIds = lists.ids,
       toPoints = points.data()] KITH_DEVICE(i64 query, i64 column) {
        const i64 to = starts[query] + column;
        toSquares[to] = from[query * k + column];
        toIds.set(to, id(found[query * k + column]));
        if (toPoints != nullptr) toPoints[to] = found[query * k + column];
      });
  for (const Attribute& attribute : request.attributes) {
    lists.attributes.push_back(gather(device, static_cast<const u8*>(attribute.rows), points, attribute.rowBytes));
  }
  return lists;
}

template <class Real>
CandidateLists<Real> sendBack(Device& device, const ListReturn& way, const CandidateLists<Real>& lists,
                              const NeighbourRequest& request) {
  CandidateLists<Real> arrived(device, way.received(), lists.ids.wide);
  std::vector<Cargo> cargo{{arrived.squares.data(), lists.squares.data(), sizeof(Real)},
                           {arrived.ids.data, lists.ids.data, lists.ids.wide ? 8 : 4}};
  for (std::size_t i = 0; i < request.attributes.size(); ++i) {
    const i64 rowBytes = request.attributes[i].rowBytes;
    cargo.push_back({arrived.attributes.emplace_back(device, way.received() * rowBytes).data(),
                     lists.attributes[i].data(), rowBytes});
  }
  way.send(cargo);
  return arrived;
}

/// The rows that candidates are merged into.
template <class Real>
struct Rows {
  RowSink<Real> sink;
  bool holdIds;
  NeighbourIds ids;    ///< For rows that hold local indices, as is the next.
  i64 firstGhost = 0;  ///< The local index of the first of the latest candidates.

  KITH_DEVICE u64 start(TreeIndex query) const { return u64{sink.row(query)} * sink.columns; }
  KITH_DEVICE i64 id(u64 at) const {
    return holdIds ? sink.index(at) : ids(static_cast<LocalIndex*>(sink.indices)[at]);
  }

  /// Merges the candidates from `begin` to `end`, but for `excluded`, into a row, in place. The row's lanes fill it
  /// from its end, and each finds how many candidates lie at or before its column.
  KITH_DEVICE void merge(u64 row, int lane, const Real* squares, PackedIds theirIds, i64 begin, i64 end,
                         i64 excluded) const {
    i64 hole = end;
    for (i64 at = begin; excluded >= 0 && at < end; ++at) hole = theirIds[at] == excluded ? at : hole;
    const auto candidate = [&](int nth) { return begin + nth + (begin + nth >= hole ? 1 : 0); };
    const auto precedes = [&](int nth, int column) {
      const Real theirs = squares[candidate(nth)];
      const Real mine = sink.distances[row + column];
      return theirs != mine ? theirs < mine : theirIds[candidate(nth)] < id(row + column);
    };
    const int k = static_cast<int>(sink.columns);
    int taken = static_cast<int>(end - begin - (hole < end ? 1 : 0));
    if (taken == 0) return;
    const auto unchanged = static_cast<int>(firstWhere(k, [&](i64 column) { return precedes(0, column); }));
    for (int last = k - 1; last >= unchanged; last -= kRowLanes) {
      const int column = last - lane;
      Real square = 0;
      i64 index = 0;
      if (column >= unchanged) {
        const int fewest = last < k - 1 ? greater(taken - kRowLanes, 0) : 0;
        taken = fewest + firstWhere(lesser(taken, column + 1) - fewest,
                                    [&](i64 more) { return !precedes(fewest + more, column - fewest - more); });
        const int mine = column - taken;
        const bool isMine = mine >= 0 && precedes(taken - 1, mine);
        const i64 their = candidate(taken - 1);
        square = isMine ? sink.distances[row + mine] : squares[their];
        index = isMine ? sink.index(row + mine) : holdIds ? theirIds[their] : firstGhost + their;
      }
      syncRowLanes();
      if (column >= unchanged) {
        sink.distances[row + column] = square;
        sink.setIndex(row + column, index);
      }
      syncRowLanes();
    }
  }
};

/// The boundary queries, of which only those are exported that differ from the one before. So coincident points cost
/// next to nothing.
struct Askers {
  Buffer<TreeIndex> all;
  Buffer<u32> distinct;  ///< Indices into `all`.
};

template <class Real>
Buffer<u32> findDistinct(Device& device, PointsView<Real> queries, const Buffer<TreeIndex>& boundary,
                         Reach<Real> reach) {
  return select(device, boundary.size(), [=, at = boundary.data()] KITH_DEVICE(i64 i) {
    if (i == 0) return true;
    const TreeIndex query = at[i];
    const TreeIndex before = at[i - 1];
    bool differs = reach.limits[query] != reach.limits[before] || reach.lastIds[query] != reach.lastIds[before];
    const Point<Real> a = queries(query);
    const Point<Real> b = queries(before);
    forAxes(queries.dimensions, [&](int axis) { differs |= a[axis] != b[axis]; });
    return differs;
  });
}

template <class Real>
void mergeCandidates(Device& device, Rows<Real> rows, const PlacedQueries<Real>& queries, bool excludes,
                     const Askers& askers, const ExportRound<Real>& round, const i64* starts,
                     const CandidateLists<Real>& lists) {
  Buffer<u32> sentAs(device, round.plan.sent());
  forEach(device, sentAs.size(), [order = round.plan.sendOrder().data(), out = sentAs.data()] KITH_DEVICE(i64 sent) {
    out[order[sent]] = sent;
  });
  const u32* const distinct = askers.distinct.data();
  const i64 distinctCount = askers.distinct.size();
  const i64 count = askers.all.size();
  const bool repeats = distinctCount < count;
  constexpr i64 kRowsAheadOfMerge = 4;
  forEach(device, count * kRowLanes,
          [=, all = askers.all.data(), begin = round.begin, end = round.end, firstExports = round.firstExports.data(),
           listOf = sentAs.data(), squares = lists.squares.data(), ids = lists.ids, queryIds = queries.ids,
           localIndices = queries.view.localIndices] KITH_DEVICE(i64 thread) {
            const i64 i = thread / kRowLanes;
            rows.sink.prefetch(all[lesser(i + kRowsAheadOfMerge, count - 1)], true);
            const i64 asked = repeats ? firstWhere(distinctCount, [=](i64 j) { return distinct[j] > i; }) - 1 : i;
            if (asked < begin || asked >= end) return;
            const i64 excluded = excludes ? queryIds(localIndices[all[i]]) : -1;
            for (i64 sent = firstExports[asked - begin]; sent < firstExports[asked - begin + 1]; ++sent) {
              rows.merge(rows.start(all[i]), thread % kRowLanes, squares, ids, starts[listOf[sent]],
                         starts[listOf[sent] + 1], excluded);
            }
          });
}

template <class Real>
void addGhosts(Device& device, Ghosts& ghosts, CandidateLists<Real>& lists) {
  const auto ids =
      tabulate<i64>(device, lists.squares.size(), [packed = lists.ids] KITH_DEVICE(i64 i) { return packed[i]; });
  ghosts.ids = concatenate(device, ghosts.ids, ids);
  ghosts.attributes.resize(lists.attributes.size());
  for (std::size_t i = 0; i < lists.attributes.size(); ++i) {
    Buffer<u8>& all = ghosts.attributes[i];
    all = all.empty() ? std::move(lists.attributes[i]) : concatenate(device, all, lists.attributes[i]);
  }
}

/// Keeps only the ghosts that the rows of the `boundary` queries refer to.
template <class Real>
void dropUnused(Device& device, Ghosts& ghosts, Rows<Real> rows, const Buffer<TreeIndex>& boundary) {
  const i64 count = ghosts.ids.size();
  const i64 k = rows.sink.columns;
  const u32 owned = rows.ids.ownedCount;
  const auto entry = [=, at = boundary.data()] KITH_DEVICE(i64 i) -> u32* {
    u32* const index = static_cast<u32*>(rows.sink.indices) + rows.start(at[i / k]) + i % k;
    return *index >= owned && *index != kNone ? index : nullptr;
  };
  auto used = Buffer<u8>::filled(device, roundUp(count, 8), 0);
  forEach(device, boundary.size() * k, [=, out = used.data()] KITH_DEVICE(i64 i) {
    if (const u32* const index = entry(i)) atomic::store(out + (*index - owned), u8{1});
  });
  const Buffer<u32> kept = selectFlagged(device, used);
  forEach(device, boundary.size() * k, [=, at = kept.data(), size = kept.size()] KITH_DEVICE(i64 i) {
    if (u32* const index = entry(i)) *index = owned + findSorted(at, size, *index - owned);
  });
  ghosts.ids = gather(device, ghosts.ids.data(), kept);
  for (Buffer<u8>& values : ghosts.attributes) values = gather(device, values.data(), kept, values.size() / count);
}

/// Each query's limit, padded like the queries. A rank with too few points of its own takes one from the top tree.
template <class Real>
Buffer<Real> findLimits(const DistributedTree<Real>& tree, PointsView<Real> queries, const NeighbourRequest& request,
                        Rows<Real> rows) {
  const i64 wanted = request.k + (request.excludeSelf ? 1 : 0);
  Buffer<Real> limits = tabulate<Real>(tree.runtime.device, roundUp(queries.count, kWidth),
                                       [=, limit = limitOf<Real>(request.maxDistance)] KITH_DEVICE(i64 query) {
                                         const u64 row = rows.start(lesser<i64>(query, queries.count - 1));
                                         return lesser(rows.sink.distances[row + rows.sink.columns - 1], limit);
                                       });
  forEach(tree.runtime.device, tree.owned() < wanted ? limits.size() : 0,
          [=, top = tree.topTree.view(), at = limits.data()]
          KITH_DEVICE(i64 query) { at[query] = top.limitHolding(queries(query), wanted, at[query]); });
  return limits;
}

}  // namespace

template <class Real>
Buffer<u32> findOuterLeaves(const DistributedTree<Real>& tree, const NeighbourRequest& request) {
  const Level<Real> leaves = tree.local.view.levels[0];
  const i64 needed = divideUp(request.k + (request.excludeSelf ? 1 : 0), kWidth);
  const i64 lastStart = tree.owned() / kWidth - needed;
  const int axes = tree.dimensions();
  const TopTreeView<Real> top = tree.topTree.view();
  return select(tree.runtime.device, leaves.count,
                [=, most = limitOf<Real>(request.maxDistance)] KITH_DEVICE(i64 leaf) {
                  if (lastStart < 0 || leaf + 1 == leaves.count) return true;
                  // No neighbour is farther than the farthest point of enough full leaves.
                  const Bounds<Real> box = leaves.at(leaf, axes);
                  Real limit = 0;
                  for (i64 first = lesser(leaf, lastStart), other = first; other < first + needed; ++other) {
                    const Bounds<Real> far = leaves.at(other, axes);
                    limit = greater(limit, sumSquares(axes, [&](int axis) {
                                      return greater(far.high[axis] - box.low[axis], box.high[axis] - far.low[axis]);
                                    }));
                  }
                  limit = lesser(limit, most);
                  return top.reachesAny(box, limit, top.scope(Targets::others, limit, true));
                });
}

template <class Real>
Ghosts addOtherRanks(const DistributedTree<Real>& tree, const PlacedQueries<Real>& queries,
                     const NeighbourRequest& request, const RowSink<Real>& sink, bool holdIds) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  Rows<Real> rows{sink, holdIds, {tree.ids(), nullptr, static_cast<u32>(tree.owned())}};
  const Buffer<Real> limits = findLimits(tree, queries.view, request, rows);
  Reach<Real> reach{Targets::others, {0, limits.data()}, queries.layout == QueryLayout::own};
  Askers askers;
  askers.all = findBoundaryQueries(tree, queries.view, reach);
  Buffer<i64> lastIds(device, queries.view.count);  // set only for the boundary queries
  forEach(device, askers.all.size(),
          [rows, at = askers.all.data(), limit = limits.data(), out = lastIds.data()] KITH_DEVICE(i64 i) {
            // A limit from the top tree can be nearer than the row's last point, which then wins no tie.
            const u64 last = rows.start(at[i]) + rows.sink.columns - 1;
            out[at[i]] = rows.sink.distances[last] == limit[at[i]] ? rows.id(last) : -1;
          });
  reach.lastIds = lastIds.data();
  askers.distinct = findDistinct(device, queries.view, askers.all, reach);
  const Buffer<TreeIndex> asked = gather(device, askers.all.data(), askers.distinct);

  const bool excludes = request.excludesById(queries.layout);
  const i64 longest = request.k + (excludes ? 1 : 0);
  i64 bytesEach = 2 * sizeof(Real) + 16;  // as found, and as listed
  for (const Attribute& attribute : request.attributes) bytesEach += 2 * attribute.rowBytes;
  const i64 most = lesser(runtime.batchBytes(tree.owned()) / bytesEach, kMaxPoints / 4) / longest;

  Ghosts ghosts;
  const auto answer = [&](const ExportRound<Real>& round) {
    Buffer<i64> offsets;
    CandidateLists<Real> lists =
        findCandidates(tree, round, request, std::clamp<i64>(tree.owned(), 1, longest), offsets);
    const ListReturn way(round.plan, offsets);
    lists = sendBack(device, way, lists, request);
    runtime.monitor.statistics.halo_points += way.received();
    if (!holdIds) {
      rows.firstGhost = tree.owned() + ghosts.ids.size();
      checkItemCount(ghosts.ids.size() + way.received());
      addGhosts(device, ghosts, lists);
      rows.ids.ghosts = ghosts.ids.data();
    }
    mergeCandidates(device, rows, queries, excludes, askers, round, way.starts(), lists);
    if (ghosts.ids.size() > 2 * askers.all.size() * request.k) dropUnused(device, ghosts, rows, askers.all);
    return RoundResult::done();
  };
  exportQueries<Real>(tree, queries.view, asked.data(), asked.size(), reach, most, answer);
  return ghosts;
}

KITH_INSTANTIATE(findOuterLeaves);
KITH_INSTANTIATE(addOtherRanks);

}  // namespace kith::KITH_BACKEND
