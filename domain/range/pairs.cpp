#include "domain/range/pairs.hpp"

#include "domain/exchange/query_export.hpp"
#include "domain/input/fields.hpp"
#include "domain/range/pair_sums.hpp"
#include "src/search/kernels.hpp"
#include "src/search/range/weights.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// One of the two sets that pairs are drawn from.
struct PointSet {
  bool weighted = false;
  Quantised weights;  ///< By local index.
  double total = 0;
  double sumOfSquares = 0;
};

PointSet weigh(const Runtime& runtime, const Field& field, i64 total, const char* name) {
  if (!field) return {false, {}, static_cast<double>(total), static_cast<double>(total)};
  PointSet set{true, quantise(runtime, readReals(runtime, field, name), WeightsView::kBits)};
  const i64* const at = set.weights.counts.data();
  const i64 count = set.weights.counts.size();
  constexpr int kDropped = 40;  // bits, so that the squares' sum fits
  const i128 sum = reduce(runtime.device, count, i128{0}, [=] KITH_DEVICE(i64 i) { return i128{at[i]}; }, Plus{});
  const i128 squares = reduce(
      runtime.device, count, i128{0}, [=] KITH_DEVICE(i64 i) { return i128{at[i]} * at[i] >> kDropped; }, Plus{});
  set.total = set.weights.unit.value(sumOverRanks(runtime, sum));
  set.sumOfSquares = FixedPoint{2 * set.weights.unit.exponent + kDropped}.value(sumOverRanks(runtime, squares));
  return set;
}

/// This rank's share of the weight of the pairs within each edge. `others` is null for pairs within the tree.
template <class Real>
std::vector<ProductSum> sumPairs(const DistributedTree<Real>& tree, const std::vector<Real>& limits,
                                 const PointBlocks<Real>* others, const WeightsView& weights,
                                 const PointSet& querySet) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const Buffer<Real> edges(device, limits);
  auto totals = Buffer<ProductSum>::filled(device, edges.size(), 0);
  TallyTask<Real> task{.tree = tree.local.view,
                       .queries = others != nullptr ? others->view() : tree.local.view.points,
                       .weights = weights,
                       .edges = edges.data(),
                       .edgeCount = static_cast<int>(edges.size()),
                       .queryWeights = querySet.weights.counts.data(),
                       .totals = totals.data(),
                       .laterOnly = others == nullptr};
  tallyInRange(device, task);

  const PointsView<Real> queries = task.queries;
  const Reach<Real> reach{others != nullptr ? Targets::others : Targets::half, {limits.back()}, others == nullptr};
  const Buffer<TreeIndex> boundary = findBoundaryQueries(tree, queries, reach);
  const i64 most = runtime.batchBytes(greater<i64>(tree.owned(), queries.count)) / 128;
  const auto answer = [&](const ExportRound<Real>& round) {
    const PointBlocks<Real> imported = sortIntoBlocks(device, round.imported, tree.curve);
    Buffer<i64> importedWeights;
    if (querySet.weighted) {
      const Buffer<LocalIndex> indices = gather(device, queries.localIndices, round.exported);
      importedWeights = round.plan.forward(gather(device, querySet.weights.counts.data(), indices).data());
    }
    task.queries = imported.view();
    task.queryWeights = importedWeights.data();
    task.laterOnly = false;
    tallyInRange(device, task);
    return RoundResult::done();
  };
  exportQueries<Real>(tree, queries, boundary.data(), boundary.size(), reach, most, answer);
  return totals.download();
}

}  // namespace

template <class Real>
PairCounts countPairs(const DistributedTree<Real>& tree, const PairOptions& options) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const Phase searching(runtime, "search");
  runtime.reportProgress("pairs", 0, 1);
  std::vector<Real> limits;
  limits.reserve(options.edges.size());
  for (const double edge : options.edges) limits.push_back(limitOf<Real>(edge));

  PointSet own = weigh(runtime, options.weights, tree.facts.total, "weights");
  if (own.weighted) own.weights.counts = tree.toOwners(std::move(own.weights.counts));
  PointSet other;
  PointBlocks<Real> blocks;
  if (options.others) {
    const InputPoints<Real> input = tree.prepare(*options.others, "other point");
    blocks = sortIntoBlocks(device, input.source, tree.curve);
    other = weigh(runtime, options.other_weights, input.offsets.back(), "other weights");
  }
  const PointBlocks<Real>* const others = options.others ? &blocks : nullptr;
  const PointSet& querySet = options.others ? other : own;

  PairCounts result{countsInBins(runtime.comm, sumPairs(tree, limits, others, {}, PointSet{}))};
  if (own.weighted || querySet.weighted) {
    const TreeWeights weights =
        own.weighted ? weighTree(device, tree.local.view, own.weights.counts.data(), own.weights.unit) : TreeWeights{};
    result.weighted = weightsInBins(runtime.comm, sumPairs(tree, limits, others, weights.view, querySet),
                                    own.weights.unit.exponent + querySet.weights.unit.exponent);
  }
  const double allPairs = options.others ? own.total * other.total : (own.total * own.total - own.sumOfSquares) / 2;
  result.correlation = correlation(result, options.edges, convert<double>(tree.space), allPairs);
  runtime.reportProgress("pairs", 1, 1);
  return result;
}

KITH_INSTANTIATE(countPairs);

}  // namespace kith::KITH_BACKEND
