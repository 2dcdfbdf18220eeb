#include "domain/exchange/query_export.hpp"

#include <array>

namespace kith::KITH_BACKEND {
namespace {

template <class Real>
struct Destinations {
  TopTreeView<Real> topTree;
  PointsView<Real> queries;
  Reach<Real> reach;

  /// Counts the ranks within `range` that `query` reaches, up to `most`, and writes the first `listed` to `ranks`.
  KITH_DEVICE KITH_INLINE u32 list(TreeIndex query, NodeRange range, u32 most, u32* ranks, u32 listed) const {
    const Point<Real> point = queries(query);
    const Real limit = reach.limits[query];
    const i64 label = reach.boxLabels != nullptr ? reach.labels(query) : 0;
    const auto accept = [&](u32 node, Real gap) {
      if (reach.boxLabels != nullptr) return reach.boxLabels[node] != label;
      return gap < limit || reach.lastIds == nullptr || reach.lastIds[query] < 0 ||
             topTree.nodes[node].smallestId < reach.lastIds[query];
    };
    u32 count = 0;
    const auto found = [&](u32 rank) {
      if (count < listed) ranks[count] = rank;
      return ++count < most;
    };
    topTree.forRanksInReach({point, point}, limit, reach.targets, range, accept, found);
    return count;
  }

  /// The same, among all ranks.
  KITH_DEVICE KITH_INLINE u32 list(TreeIndex query, u32 most, u32* ranks, u32 listed) const {
    if (topTree.nodes.bytes == nullptr) {  // a single rank
      *ranks = 0;
      return reach.targets == Targets::all ? 1 : 0;
    }
    return list(query, topTree.scope(reach.targets, reach.limits[query], reach.owned), most, ranks, listed);
  }

  /// The nodes of the top tree that a leaf of queries must look at.
  KITH_DEVICE NodeRange rangeOf(u32 leaf) const {
    Bounds<Real> box{};
    forAxes(queries.dimensions, [&](int axis) {
      box.low[axis] = foldRow(queries.block(leaf) + axis * kWidth, Least{});
      box.high[axis] = foldRow(queries.block(leaf) + axis * kWidth, Most{});
    });
    const Limits<Real>& limits = reach.limits;
    const Real limit = limits.each != nullptr ? foldRow(limits.each + u64{leaf} * kWidth, Most{}) : limits.all;
    return topTree.narrow(box, limit, reach.targets, topTree.scope(reach.targets, limit, reach.owned));
  }
};

/// Fills `queries` with the query of each export, and returns the rank that each goes to.
template <class Real>
Buffer<u32> listExports(Device& device, Destinations<Real> destinations, const TreeIndex* boundary,
                        const Buffer<i64>& offsets, const u32* firstRanks, Buffer<TreeIndex>& queries) {
  Buffer<u32> ranks(device, queries.size());
  forEach(device, queries.empty() ? 0 : offsets.size() - 1,
          [=, at = offsets.data(), toRanks = ranks.data(), toQueries = queries.data()] KITH_DEVICE(i64 i) {
            const u32 exports = at[i + 1] - at[i];
            if (exports == 1) toRanks[at[i]] = firstRanks[i];
            if (exports > 1) destinations.list(boundary[i], exports, toRanks + at[i], exports);
            for (i64 to = at[i]; to < at[i + 1]; ++to) toQueries[to] = boundary[i];
          });
  return ranks;
}

}  // namespace

template <class Real>
Buffer<TreeIndex> findBoundaryQueries(const DistributedTree<Real>& tree, const PointsView<Real>& queries,
                                      const Reach<Real>& reach) {
  Device& device = tree.runtime.device;
  if (tree.runtime.comm.size() == 1) return sequence(device, reach.targets == Targets::all ? queries.count : 0);
  const Destinations<Real> destinations{tree.topTree.view(), queries, reach};
  const auto ranges = tabulate<NodeRange>(device, divideUp(queries.count, kWidth),
                                          [=] KITH_DEVICE(i64 leaf) { return destinations.rangeOf(leaf); });
  const NodeRange* const rangeOf = ranges.data();
  const Buffer<u32> leaves =
      select(device, ranges.size(), [=] KITH_DEVICE(i64 leaf) { return !rangeOf[leaf].empty(); });
  const auto queryAt = [at = leaves.data()] KITH_DEVICE(i64 i) -> u32 { return at[i / kWidth] * kWidth + i % kWidth; };
  const Buffer<u32> chosen = select(device, leaves.size() * kWidth, [=] KITH_DEVICE(i64 i) {
    const u32 query = queryAt(i);
    return query < queries.count && destinations.list(query, rangeOf[query / kWidth], 1, nullptr, 0) > 0;
  });
  return tabulate<u32>(device, chosen.size(), [=, at = chosen.data()] KITH_DEVICE(i64 i) { return queryAt(at[i]); });
}

template <class Real>
std::variant<ExportRound<Real>, RoundResult> planExport(const DistributedTree<Real>& tree,
                                                        const PointsView<Real>& queries, const TreeIndex* boundary,
                                                        i64 begin, i64 end, const Reach<Real>& reach, i64 most) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const Destinations<Real> destinations{tree.topTree.view(), queries, reach};
  most = lesser(most, kMaxPoints / 2);
  const i64 counted =
      end - begin > greater<i64>(most, 1) ? 0 : end - begin;  // too many need not be counted to be split
  Buffer<u32> firstRanks(device, counted);  // noted while counting, since most queries reach only one rank
  auto offsets = tabulate<i64>(device, counted + 1, [=, first = firstRanks.data()] KITH_DEVICE(i64 i) {
    return i < counted ? destinations.list(boundary[begin + i], kNone, first + i, 1) : 0;
  });
  i64 exports = scanCounts(device, offsets);
  std::array<i64, 2> maxima{partsNeeded(counted < end - begin ? end - begin : exports, most, end - begin), -most};
  Buffer<TreeIndex> sent(device, maxima[0] > 1 ? 0 : exports);
  DirectExchange plan(runtime, listExports(device, destinations, boundary + begin, offsets, firstRanks.data(), sent),
                      {maxima, {&exports, 1}});
  i64 parts = maxima[0];
  // No rank can import too many if all ranks together export no more than the least that one can take.
  if (parts <= 1 && exports > -maxima[1]) parts = runtime.comm.max(partsNeeded(plan.received(), most, plan.received()));
  if (parts > 1) return RoundResult::split(parts);
  return ExportRound<Real>{begin, end, std::move(offsets), std::move(sent), std::move(plan)};
}

template <class Real>
void sendQueries(const DistributedTree<Real>& tree, const PointsView<Real>& queries, Limits<Real> limits,
                 ExportRound<Real>& round, Cargo more) {
  Device& device = tree.runtime.device;
  const int axes = tree.dimensions();
  const i64 count = round.plan.sent();
  Buffer<Real> coordinates(device, count * axes);
  Real* const rows = coordinates.data();
  const auto sentLimits = tabulate<Real>(
      device, count, [=, order = round.plan.sendOrder().data(), exported = round.exported.data()] KITH_DEVICE(i64 i) {
        const TreeIndex query = exported[order[i]];
        const Point<Real> point = queries(query);
        forAxes(axes, [&](int axis) { rows[i * axes + axis] = point[axis]; });
        return limits[query];
      });

  const i64 imports = round.plan.received();
  round.coordinates = Buffer<Real>(device, imports * axes);
  round.limits = Buffer<Real>(device, imports);
  round.plan.forwardSorted({{{round.coordinates.data(), rows, axes * i64{sizeof(Real)}},
                             {round.limits.data(), sentLimits.data(), sizeof(Real)},
                             more}});
  round.imported = PointSource<Real>::rows(round.coordinates.data(), imports, axes, tree.space);
}

template <class Real>
void exportQueries(const DistributedTree<Real>& tree, const PointsView<Real>& queries, const TreeIndex* boundary,
                   i64 count, const Reach<Real>& reach, i64 most,
                   const std::function<RoundResult(const ExportRound<Real>&)>& answer) {
  inRounds(tree.runtime, count, [&](i64 begin, i64 end) {
    auto planned = planExport(tree, queries, boundary, begin, end, reach, most);
    auto* const round = std::get_if<ExportRound<Real>>(&planned);
    if (round == nullptr) return std::get<RoundResult>(planned);
    sendQueries(tree, queries, reach.limits, *round);
    return answer(*round);
  });
}

KITH_INSTANTIATE(findBoundaryQueries);
KITH_INSTANTIATE(planExport);
KITH_INSTANTIATE(sendQueries);
KITH_INSTANTIATE(exportQueries);

}  // namespace kith::KITH_BACKEND
