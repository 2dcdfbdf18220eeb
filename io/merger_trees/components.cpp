#include "io/merger_trees/components.hpp"

#include "support/disjoint_sets.hpp"

namespace kith::io {
namespace {

/// Each node of these edges, with the least node that they connect it to.
std::vector<Pair> labelLocally(const std::vector<Pair>& edges) {
  std::vector<std::int64_t> nodes;
  nodes.reserve(2 * edges.size());
  for (const auto& [a, b] : edges) nodes.insert(nodes.end(), {a, b});
  nodes = distinctRows(std::move(nodes));

  DisjointSets<std::int64_t> sets(nodes.size());
  const auto indexOf = [&](std::int64_t node) { return std::ranges::lower_bound(nodes, node) - nodes.begin(); };
  for (const auto& [a, b] : edges) {
    const std::int64_t one = sets.rootOf(indexOf(a));
    const std::int64_t other = sets.rootOf(indexOf(b));
    sets.attach(std::max(one, other), std::min(one, other));
  }

  std::vector<Pair> labels(nodes.size());
  for (std::int64_t i = 0; i < std::ssize(nodes); ++i) labels[i] = {nodes[i], nodes[sets.rootOf(i)]};
  return labels;
}

}  // namespace

// The ranks that know a node agree on its least label, until none learns anything. A label that a rank learns becomes
// one of its nodes, so it next hears of that label's label, and the reach doubles with each round.
std::vector<Pair> labelComponents(comm::Communicator& world, const std::vector<Pair>& edges) {
  std::vector<Pair> labels = labelLocally(edges);
  for (;;) {
    const std::vector<std::int64_t> least = leastByKey(world, labels);
    for (std::size_t i = 0; i < least.size(); ++i) {
      if (least[i] != labels[i].value) labels.push_back({labels[i].value, least[i]});
    }
    if (!world.any(labels.size() > least.size())) return gatherByKey(world, labels);
    labels = labelLocally(labels);
  }
}

}  // namespace kith::io
