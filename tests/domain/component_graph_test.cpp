#include "domain/fof/component_graph.hpp"

#include <numeric>
#include <random>

#include "tests/domain/on_ranks.hpp"

namespace kith::cpu {
namespace {

/// Component i is at home on rank i modulo the ranks.
class ComponentGraphs : public OnRanks {
 protected:
  Component component(i64 i) const { return {labels[i], static_cast<u32>(i % ranks), static_cast<u32>(i)}; }

  /// Links each component to the next, except across multiples of `length`, and returns the rounds that this took.
  i64 expectChains(i64 length) {
    ComponentGraph graph(comm);
    for (i64 i = me; i + 1 < std::ssize(labels); i += ranks) {
      if ((i + 1) % length != 0) graph.add({{{component(i), component(i + 1)}}});
    }
    const i64 before = comm.traffic().collectives;
    const std::vector<Component> resolved = graph.resolve();
    const i64 rounds = comm.traffic().collectives - before;
    EXPECT_EQ(comm.sum(std::ssize(resolved)), std::ssize(labels));
    for (const Component& found : resolved) {
      const auto chain = labels.begin() + found.root / length * length;
      EXPECT_EQ(found.label, *std::min_element(chain, chain + length));
    }
    return rounds;
  }

  std::vector<i64> labels = std::vector<i64>(4096);
};

TEST_F(ComponentGraphs, APairIsSettledByOneMessage) {
  std::iota(labels.begin(), labels.end(), 0);
  std::ranges::shuffle(labels, std::mt19937(1));
  EXPECT_LE(expectChains(2), 2);  // the second round finds that there is no news
}

TEST_F(ComponentGraphs, LongChainsTakeFewRoundsInAnyOrderOfLabels) {
  std::iota(labels.begin(), labels.end(), 0);
  EXPECT_LT(expectChains(4096), 50);
  std::ranges::reverse(labels);
  EXPECT_LT(expectChains(4096), 50);
  std::ranges::shuffle(labels, std::mt19937(2));
  EXPECT_LT(expectChains(4096), 50);
  EXPECT_LT(expectChains(64), 50);
}

}  // namespace
}  // namespace kith::cpu
