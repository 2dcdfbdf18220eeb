#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "src/tree/refit.hpp"

namespace kith::cpu {
namespace {

TEST(Hilbert, StepsFromEachCellToAnAdjacentOne) {
  for (int dimensions = 1; dimensions <= kMaxAxes; ++dimensions) {
    const int levels = 16 / dimensions;
    const u32 cells = 1U << (levels * dimensions);
    const HilbertCurve curve{HilbertCurve::tableFor(dimensions).data(), dimensions};
    std::vector<Point<double>> byKey(cells);
    for (u32 cell = 0; cell < cells; ++cell) {
      Point<double> point{};
      for (int axis = 0; axis < dimensions; ++axis) point[axis] = (cell >> (axis * levels) & lowBits(levels)) + 0.5;
      byKey.at(curve.key(point, {.side = std::ldexp(1.0, levels)}, levels * dimensions)) = point;
    }
    for (u32 key = 1; key < cells; ++key) {
      ASSERT_EQ(distanceSquared<false>(byKey[key - 1], byKey[key], {}, dimensions), 1)
          << dimensions << "-D, key " << key;
    }
  }
}

TEST(Sort, IsStableForAnySizeThreadsAndSpreadOfKeys) {
  std::mt19937_64 random(1);  // NOLINT: a fixed seed
  for (const int threads : {1, 3}) {
    const auto device = makeHostDevice({.threads = threads});
    for (const i64 count : {0, 1, 24, 25, 3000, 100000}) {
      for (const int bits : {0, 3, 33, 64}) {
        std::vector<u64> keys(count);
        for (u64& key : keys) key = bits == 0 ? 0 : random() >> (64 - bits) >> (random() % 2 * (bits / 2));
        std::vector<u32> expected(count);
        std::iota(expected.begin(), expected.end(), 0);
        std::ranges::stable_sort(expected, {}, [&](u32 i) { return keys[i]; });
        Buffer<u64> sorted(*device, keys);
        ASSERT_EQ(sortedOrder(*device, sorted, bits).download(), expected) << count << " keys of " << bits << " bits";
      }
    }
  }
}

TEST(Tree, AnOutlierLeavesTheOtherLeavesTight) {
  constexpr i64 kCount = 1 << 15;
  const auto device = makeHostDevice({});
  std::mt19937_64 random(2);  // NOLINT: a fixed seed
  std::vector<double> xyz(3 * kCount);
  for (double& x : xyz) x = std::uniform_real_distribution<>()(random);
  xyz[0] = 1e100;
  const auto source = PointSource<double>::rows(xyz.data(), kCount, 3, {.dimensions = 3});
  const Curve curve{{HilbertCurve::tableFor(3).data(), 3}, Cube::around(findBounds(*device, source).bounds, 3)};
  const LocalTree<double> tree = buildTree(*device, source, curve);

  double volume = 0;
  for (u32 leaf = 0; leaf < tree.view.levels[0].count; ++leaf) {
    const auto [low, high] = tree.view.levels[0].at(leaf, 3);
    if (high[0] < 2) volume += (high[0] - low[0]) * (high[1] - low[1]) * (high[2] - low[2]);
  }
  EXPECT_LT(volume, 2);  // unsorted, each of the 1024 would fill the unit cube
}

/// Whether a tree of uniform points but for the `first` coordinate is refitted once every `nth` point has jumped into
/// a central cube of this `side`.
bool isRefitted(double first, i64 nth, double side) {
  constexpr i64 kCount = 1 << 15;
  const auto device = makeHostDevice({});
  std::mt19937_64 random(2);  // NOLINT: a fixed seed
  std::uniform_real_distribution<> uniform;
  std::vector<double> xyz(3 * kCount);
  for (double& x : xyz) x = uniform(random);
  xyz[0] = first;
  const auto source = PointSource<double>::rows(xyz.data(), kCount, 3, {.dimensions = 3});
  const Curve curve{{HilbertCurve::tableFor(3).data(), 3}, Cube::around(findBounds(*device, source).bounds, 3)};
  const LocalTree<double> tree = buildTree(*device, source, curve);
  for (i64 i = 1; i < kCount; i += nth) {
    for (int axis = 0; axis < 3; ++axis) xyz[3 * i + axis] = 0.3 + side * (uniform(random) - 0.3);
  }
  return refitTree(*device, tree, source).has_value();
}

TEST(Refit, GivesUpWhereKeysCannotPlaceTheStrays) {
  EXPECT_TRUE(isRefitted(0.5, 100, 1));
  EXPECT_FALSE(isRefitted(1e100, 100, 1)) << "an outlier gives all other points one key";
  EXPECT_FALSE(isRefitted(0.5, 17, 1e-12)) << "the strays all get one key";
}

}  // namespace
}  // namespace kith::cpu
