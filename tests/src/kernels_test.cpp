#include "src/search/kernels.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "src/search/cpu/instruction_set.hpp"
#include "src/search/range/sight_bins.hpp"

namespace kith::cpu {
namespace {

template <class Real>
void expectPairsInSight(Device& device, const TreeView<Real>& tree, const std::vector<Real>& xyz) {
  const StoredSightBins<Real> stored(device, tree.space, SightKind::axisMu, 2, {0, Real{0.04}}, {-1, Real{0.25}, 1});
  PairBin bins[2]{};
  countPairsInSight<Real>(device,
                          {{.tree = tree, .queries = tree.points, .laterOnly = true, .bins = bins}, stored.view()});
  i64 right[2]{};
  for (std::size_t i = 0; i < xyz.size(); i += 3) {
    for (std::size_t j = 0; j < i; j += 3) {
      Real side = 0;
      Real square = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const Real direct = std::abs(xyz[i + axis] - xyz[j + axis]);
        side = std::min(direct, 1 - direct);
        square = std::fma(side, side, square);
      }
      if (square <= Real{0.04}) ++right[side * side / square > Real{0.25} ? 1 : 0];
    }
  }
  for (const int bin : {0, 1}) EXPECT_EQ(static_cast<i64>(bins[bin].count), right[bin]);
}

template <class Real>
void expectBruteForce() {
  constexpr u32 kCount = 1500;
  constexpr u32 kNeighbours = 20;
  const auto device = makeHostDevice({});
  std::mt19937 random(3);  // NOLINT: a fixed seed
  std::vector<Real> xyz(3 * std::size_t{kCount});
  for (Real& x : xyz) x = std::uniform_real_distribution<Real>(0, Real{0.999})(random);
  const Space<Real> space{3, {{1, 1, 1}}, {{}, {{1, 1, 1}}}};
  const auto source = PointSource<Real>::rows(xyz.data(), kCount, 3, space);
  const LocalTree<Real> tree = buildTree(*device, source, {{HilbertCurve::tableFor(3).data(), 3}, {.side = 1}});
  expectPairsInSight(*device, tree.view, xyz);

  std::vector<Real> squares(std::size_t{kCount} * kNeighbours);
  std::vector<LocalIndex> indices(squares.size());
  const RowSink<Real> sink{squares.data(), indices.data(), kNeighbours, asIntegers(tree.view.points.localIndices)};
  searchNearest(*device, NearestTask<Real>{tree.view, tree.view.points, kNeighbours, {infinity<Real>()}, nullptr, sink},
                tree.curve, QueryLayout::own);

  for (u32 query = 0; query < kCount; query += 7) {
    std::vector<std::pair<Real, u32>> all(kCount);
    for (u32 other = 0; other < kCount; ++other) {
      all[other].second = other;
      for (int axis = 0; axis < 3; ++axis) {
        const Real direct = std::abs(xyz[3 * query + axis] - xyz[3 * other + axis]);
        const Real side = std::min(direct, 1 - direct);
        all[other].first = std::fma(side, side, all[other].first);
      }
    }
    std::ranges::sort(all);
    for (u32 i = 0; i < kNeighbours; ++i) {
      ASSERT_EQ(std::pair(squares[query * kNeighbours + i], u32{indices[query * kNeighbours + i]}), all[i]);
    }
  }
}

TEST(Kernels, EveryInstructionSetGivesTheSameBits) {
  std::string last;
  for (auto targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    hwy::SetSupportedTargetsForTest(targets);
    if (last == instructionSet()) continue;
    last = instructionSet();
    SCOPED_TRACE(last);
    expectBruteForce<float>();
    expectBruteForce<double>();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace kith::cpu
