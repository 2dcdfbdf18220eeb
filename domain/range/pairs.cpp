#include "domain/range/pairs.hpp"

#include <cmath>
#include <optional>

#include "domain/exchange/query_export.hpp"
#include "domain/input/fields.hpp"
#include "domain/range/correlation.hpp"
#include "domain/range/pair_sums.hpp"
#include "src/search/kernels.hpp"
#include "src/search/range/sight_bins.hpp"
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

/// The squares of the `edges`. A bin leaves out its lower edge, so to include the first, that is moved down a little.
template <class Real>
std::vector<Real> limitsOfEdges(const std::vector<double>& edges, bool includesFirst) {
  std::vector<Real> limits;
  limits.reserve(edges.size());
  for (const double edge : edges) limits.push_back(limitOf<Real>(edge));
  if (includesFirst) limits.front() = limits.front() > 0 ? std::nextafter(limits.front(), Real{0}) : -1;
  return limits;
}

/// The bins of one call, in one coordinate or in two.
template <class Real>
class PairBinning {
 public:
  PairBinning(const DistributedTree<Real>& tree, const PairOptions& options, const Bounds<double>& otherBounds)
      : device_(tree.runtime.device), limits_(limitsOfEdges<Real>(options.edges, options.include_zero)) {
    const bool hasMu = !options.mu_edges.empty();
    if (!hasMu && options.pi_edges.empty()) {
      edges_ = {device_, limits_};
      return;
    }
    SightKind kind = hasMu ? SightKind::axisMu : SightKind::axisPi;
    auto axis = static_cast<int>(options.line_of_sight);
    if (options.line_of_sight == LineOfSight::midpoint) {
      checkObserver(convert<double>(tree.space), tree.facts.kind.type, tree.bounds, otherBounds);
      kind = hasMu ? SightKind::midpointMu : SightKind::midpointPi;
      axis = 0;
    }
    sight_.emplace(device_, tree.space, kind, axis, limits_,
                   limitsOfEdges<Real>(hasMu ? options.mu_edges : options.pi_edges, true));
  }

  i64 size() const { return sight_ ? sight_->view().binCount() : edges_.size() - 1; }

  /// No pair in a bin has a larger squared distance.
  Real reach() const { return sight_ ? sight_->view().sight.reach : limits_.back(); }

  /// Runs a task that has all but its edges.
  void count(PairTask<Real> task, QueryLayout layout) const {
    if (sight_) return countPairsInSight(device_, SightTask<Real>{task, sight_->view()});
    task.edges = edges_.data();
    task.edgeCount = static_cast<int>(edges_.size());
    countPairs(device_, task, layout);
  }

 private:
  Device& device_;
  std::vector<Real> limits_;
  Buffer<Real> edges_;
  std::optional<StoredSightBins<Real>> sight_;
};

/// This rank's share of each bin. `others` is null for pairs within the tree.
template <class Real>
std::vector<PairBin> sumPairs(const DistributedTree<Real>& tree, const PairBinning<Real>& binning, const PointSet& own,
                              const PointBlocks<Real>* others, const PointSet& querySet, QueryLayout layout) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const PointsView<Real> queries = others != nullptr ? others->view() : tree.local.view.points;
  const bool weighted = own.weighted || querySet.weighted;
  const TreeWeights weights =
      weighted ? weighTree(device, tree.local.view, own.weights.counts.data(), own.weights.unit) : TreeWeights{};
  auto bins = Buffer<PairBin>::filled(device, binning.size(), 0);
  const auto pairWith = [&](const PointsView<Real>& points, const i64* weightsByLocalIndex, bool areOwn) {
    const Buffer<i64> ordered = weighted && !areOwn ? weighPoints(device, points, weightsByLocalIndex) : Buffer<i64>();
    const PairTask<Real> task{.tree = tree.local.view,
                              .queries = points,
                              .laterOnly = areOwn,
                              .weights = weights.view,
                              .queryWeights = areOwn ? weights.view.ofPoint : ordered.data(),
                              .bins = bins.data()};
    binning.count(task, layout);
  };
  pairWith(queries, querySet.weights.counts.data(), others == nullptr);

  const Reach<Real> reach{others != nullptr ? Targets::others : Targets::half, {binning.reach()}, others == nullptr};
  const Buffer<TreeIndex> boundary = findBoundaryQueries(tree, queries, reach);
  const i64 most = runtime.batchBytes(greater<i64>(tree.owned(), queries.count)) / 128;
  const auto answer = [&](const ExportRound<Real>& round) {
    const PointBlocks<Real> imported = sortIntoBlocks(device, round.imported, tree.curve);
    Buffer<i64> importedWeights;
    if (querySet.weighted) {
      const Buffer<LocalIndex> indices = gather(device, queries.localIndices, round.exported);
      importedWeights = round.plan.forward(gather(device, querySet.weights.counts.data(), indices).data());
    }
    pairWith(imported.view(), importedWeights.data(), false);
    return RoundResult::done();
  };
  exportQueries<Real>(tree, queries, boundary.data(), boundary.size(), reach, most, answer);
  return bins.download();
}

}  // namespace

template <class Real>
PairCounts binPairs(const DistributedTree<Real>& tree, const PairOptions& options) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const Phase searching(runtime, "search");
  runtime.reportProgress("pairs", 0, 1);
  PointSet own = weigh(runtime, options.weights, tree.facts.total, "weights");
  if (own.weighted) own.weights.counts = tree.toOwners(std::move(own.weights.counts));
  PointSet other;
  PointBlocks<Real> blocks;
  Bounds<double> otherBounds{};
  QueryLayout layout = QueryLayout::dense;
  if (options.others) {
    const InputPoints<Real> input = tree.prepare(*options.others, "other point");
    blocks = sortIntoBlocks(device, input.source, tree.curve);
    otherBounds = input.bounds;
    layout = layoutOf(input.offsets.back(), tree.facts.total);
    other = weigh(runtime, options.other_weights, input.offsets.back(), "other weights");
  }
  const PointBlocks<Real>* const others = options.others ? &blocks : nullptr;
  const PointSet& querySet = options.others ? other : own;

  const PairBinning<Real> binning(tree, options, otherBounds);
  const std::vector<PairBin> bins = sumPairs(tree, binning, own, others, querySet, layout);
  PairCounts result{countsInBins(runtime.comm, bins)};
  if (own.weighted || querySet.weighted) {
    result.weighted = weightsInBins(runtime.comm, bins, own.weights.unit.exponent + querySet.weights.unit.exponent);
  }
  const double allPairs = options.others ? own.total * other.total : (own.total * own.total - own.sumOfSquares) / 2;
  correlate(result, options, convert<double>(tree.space), allPairs);
  runtime.reportProgress("pairs", 1, 1);
  return result;
}

KITH_INSTANTIATE(binPairs);

}  // namespace kith::KITH_BACKEND
