#include "domain/sums/neighbour_sum.hpp"

#include "domain/exchange/query_export.hpp"
#include "domain/sums/tree_order.hpp"

namespace kith::KITH_BACKEND {
namespace {

template <class T>
const T* dataOf(const Buffer<T>* values) {
  return values != nullptr ? values->data() : nullptr;
}

/// The rows of a round's imports, in the order of `sorted`.
struct ImportedRows {
  /// Collective.
  template <class Real>
  ImportedRows(Device& device, const ExportRound<Real>& round, SumRows exported, const PointsView<Real>& sorted)
      : rows(exported) {
    const i64 bytes = exported.rowBytes;
    if (bytes == 0) return;
    const Buffer<u8> sent = gather(device, static_cast<const u8*>(exported.start), round.exported, bytes);
    storage = inTreeOrder(device, sorted, round.plan.forward(sent.data(), bytes), bytes);
    rows.start = storage.data();
  }

  SumRows rows;
  Buffer<u8> storage;
};

/// Exports the members of one side to the other ranks that hold some of the side that they `reach`. Collective.
template <class Real>
void exportSide(const SumSide<Real>& side, const SumSide<Real>& reached, i64 answerBytes,
                const std::function<void(const ExportRound<Real>&)>& answer) {
  const Reach<Real> reach{Targets::others, {0, side.limits->data()}, &side.tree == &reached.tree, dataOf(side.endIds)};
  const PointsView<Real>& members = side.tree.local.view.points;
  const Buffer<TreeIndex> boundary = findBoundaryQueries(reached.tree, members, reach);
  const i64 bytesEach = 160 + 4 * (side.rows.rowBytes + answerBytes);
  const i64 most = side.tree.runtime.batchBytes(greater(side.tree.owned(), reached.tree.owned())) / bytesEach;
  exportQueries<Real>(reached.tree, members, boundary.data(), boundary.size(), reach, most,
                      [&](const ExportRound<Real>& round) {
                        answer(round);
                        return RoundResult::done();
                      });
}

/// Adds the sums that have come back for the exports of a round to those of their queries.
template <class Real>
void mergeAnswers(Device& device, const ExportRound<Real>& round, const ReproducibleSum<Real>* answers, i64 terms,
                  ReproducibleSum<Real>* sums) {
  const i64* const firsts = round.firstExports.data();
  const TreeIndex* const queries = round.exported.data();
  forEach(device, (round.end - round.begin) * terms, [=] KITH_DEVICE(i64 i) {
    for (i64 sent = firsts[i / terms]; sent < firsts[i / terms + 1]; ++sent) {
      sums[queries[sent] * terms + i % terms].merge(answers[sent * terms + i % terms]);
    }
  });
}

template <class Real>
QueryLayout layoutOfAllRanks(const SumSide<Real>& queries, const SumSide<Real>& points) {
  return layoutOf(queries.tree.facts.total, points.tree.facts.total);
}

/// Adds the other ranks' points that lie within the queries' limits. Collective.
template <class Real>
void gatherFromOtherRanks(const SumSide<Real>& queries, const SumSide<Real>& points, const SumFunction<Real>& function,
                          ReproducibleSum<Real>* sums) {
  using Sum = ReproducibleSum<Real>;
  const DistributedTree<Real>& tree = points.tree;
  Device& device = tree.runtime.device;
  const i64 answerBytes = function.terms * i64{sizeof(Sum)};
  exportSide<Real>(queries, points, answerBytes, [&](const ExportRound<Real>& round) {
    const PointBlocks<Real> imports = sortIntoBlocks(device, round.imported, tree.curve);
    const ImportedRows imported(device, round, queries.rows, imports.view());
    const Buffer<Real> limits = inTreeOrder(device, imports.view(), round.limits);
    Buffer<i64> endIds;
    if (queries.endIds != nullptr)
      endIds = inTreeOrder(device, imports.view(), round.forward(device, queries.endIds->data()));
    Buffer<Sum> found(device, imports.count * function.terms);
    const SumTask<Real> task{.tree = tree.local.view,
                             .queries = imports.view(),
                             .limits = {0, limits.data()},
                             .endIds = endIds.data(),
                             .ids = tree.ids(),
                             .queryRows = imported.rows,
                             .pointRows = points.rows,
                             .sums = found.data()};
    sumInRange(device, task, function, tree.local.curve, layoutOfAllRanks(queries, points));

    Buffer<Sum> asArrived(device, found.size());
    device.copyRows(
        {asArrived.data(), found.data(), imports.count, answerBytes, asIntegers(imports.localIndices.data())});
    mergeAnswers(device, round, round.plan.backward(asArrived.data(), function.terms).data(), function.terms, sums);
  });
}

/// Adds the other ranks' points whose own limits reach the queries, unless they have been gathered. Collective.
template <class Real>
void scatterFromOtherRanks(const SumSide<Real>& queries, const SumSide<Real>& points, const SumFunction<Real>& function,
                           ReproducibleSum<Real>* sums) {
  const Runtime& runtime = points.tree.runtime;
  Device& device = runtime.device;
  exportSide<Real>(points, queries, 0, [&](const ExportRound<Real>& round) {
    const LocalTree<Real> ghosts = buildTree(device, round.imported, points.tree.curve);
    const ImportedRows imported(device, round, points.rows, ghosts.view.points);
    const Buffer<Real> limits = inTreeOrder(device, ghosts.view.points, round.limits);
    runtime.monitor.statistics.halo_points += round.imported.count;
    const SumTask<Real> task{.tree = ghosts.view,
                             .queries = queries.tree.local.view.points,
                             .limits = {-1, dataOf(queries.limits)},
                             .pointLimits = {limits.data()},
                             .skipsGathered = true,
                             .queryRows = queries.rows,
                             .pointRows = imported.rows,
                             .sums = sums,
                             .adds = true};
    sumInRange(device, task, function, ghosts.curve, layoutOfAllRanks(queries, points));
  });
}

}  // namespace

template <class Real>
Buffer<ReproducibleSum<Real>> sumOverNeighbours(const SumSide<Real>& queries, const SumSide<Real>& points,
                                                const SumFunction<Real>& function, bool excludesSelf) {
  const DistributedTree<Real>& tree = points.tree;
  const Runtime& runtime = tree.runtime;
  const Phase searching(runtime, "search");
  Buffer<ReproducibleSum<Real>> sums(runtime.device, queries.tree.owned() * function.terms);
  const SumTask<Real> task{.tree = tree.local.view,
                           .queries = queries.tree.local.view.points,
                           .limits = {-1, dataOf(queries.limits)},
                           .pointLimits = {dataOf(points.limits)},
                           .endIds = dataOf(queries.endIds),
                           .ids = tree.ids(),
                           .excludesSelf = excludesSelf,
                           .queryRows = queries.rows,
                           .pointRows = points.rows,
                           .sums = sums.data()};
  sumInRange(runtime.device, task, function, tree.local.curve,
             &queries.tree == &tree ? QueryLayout::own : layoutOfAllRanks(queries, points));
  if (runtime.comm.size() == 1) return sums;

  const Phase exchanging(runtime, "halo");
  if (queries.limits != nullptr) gatherFromOtherRanks(queries, points, function, sums.data());
  if (points.limits != nullptr) scatterFromOtherRanks(queries, points, function, sums.data());
  return sums;
}

KITH_INSTANTIATE(sumOverNeighbours);

}  // namespace kith::KITH_BACKEND
