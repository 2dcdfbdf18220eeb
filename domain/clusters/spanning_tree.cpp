#include "domain/clusters/spanning_tree.hpp"

#include "domain/clusters/crossings.hpp"
#include "domain/input/results.hpp"
#include "domain/sums/kth_neighbours.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// A list helps only if it reaches beyond the core distance, and a long one pays only where kNN is as quick as on a
/// GPU.
i64 shortlistLength(const Device& device, i64 minSamples) {
  if (minSamples <= 6) return 8;
  return minSamples <= 14 && device.memory() == Memory::device ? 16 : 0;
}

/// This rank's share of the tree's edges, in any order. Collective.
template <class Real>
EdgeList findEdges(const DistributedTree<Real>& tree, i64 minSamples) {
  const Runtime& runtime = tree.runtime;
  const Phase searching(runtime, "search");
  Forest<Real> forest(tree, minSamples > 1 ? findKthNeighbours(tree, tree, minSamples, false).squares : Buffer<Real>(),
                      findShortlists(tree, shortlistLength(runtime.device, minSamples)));
  EdgeList edges(runtime.device, greater<i64>(tree.owned() - 1, 0));
  std::optional<Crossings<Real>> crossings;
  if (runtime.comm.size() > 1) crossings.emplace(tree, forest);

  const int halvings = bitWidth(tree.facts.total);
  while (crossings ? !crossings->spansAllPoints() : forest.roots().size() > 1) {
    runtime.reportProgress("link", halvings - bitWidth(greater<i64>(forest.roots().size(), 1)), halvings);
    forest.chooseEdges();
    if (crossings) crossings->chooseEdges();
    forest.takeEdges(edges);
    if (crossings) crossings->joinGroups();
    forest.regroup();
  }
  if (crossings) crossings->addTo(edges);
  runtime.reportProgress("link", 1, 1);
  return edges;
}

/// Sorts the edges, and gives each rank the rows that its points have in the input. Collective.
template <class Real>
Records sortEdges(const DistributedTree<Real>& tree, EdgeList edges) {
  const Runtime& runtime = tree.runtime;
  Records records = std::move(edges).takeRecords();
  planSort(runtime, records, {8 * sizeof(Real) - 1, tree.idBits(), tree.idBits()});
  if (runtime.comm.size() == 1) return records;
  const i64 count = records.count();
  const Buffer<i64> rows = sequenceFrom(runtime.device, runtime.comm.offsets(count)[runtime.comm.rank()], count);
  const ExchangePlan plan(runtime, ranksHolding(runtime.device, tree.offsets(), rows.data(), count));
  return {plan.forward(records.words.data(), records.width), records.width};
}

}  // namespace

template <class Real>
SpanningTree findSpanningTree(const DistributedTree<Real>& tree, const SpanningTreeOptions& options) {
  EdgeList found = findEdges(tree, options.min_samples);
  const Phase returning(tree.runtime, "return");
  const Records sorted = sortEdges(tree, std::move(found));
  const Edge* const edges = edgesIn(sorted);
  const auto first = [=] KITH_DEVICE(i64 row, int) { return static_cast<i64>(edges[row].i); };
  const auto second = [=] KITH_DEVICE(i64 row, int) { return static_cast<i64>(edges[row].j); };
  const auto length = [=]
      KITH_DEVICE(i64 row, int) { return rootOf(bitCast<Real>(static_cast<SquareBits<Real>>(edges[row].square))); };
  return {tabulateResult<i64>(tree.runtime, tree.memory, sorted.count(), 1, first),
          tabulateResult<i64>(tree.runtime, tree.memory, sorted.count(), 1, second),
          tabulateResult<Real>(tree.runtime, tree.memory, sorted.count(), 1, length)};
}

KITH_INSTANTIATE(findSpanningTree);

}  // namespace kith::KITH_BACKEND
