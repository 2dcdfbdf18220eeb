#include "domain/decomposition/cost.hpp"

#include <algorithm>
#include <cmath>

#include "src/device/hashing.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Of sending the points away and their results back.
constexpr double kCostOfMoves = 0.5;

/// How much more surface a piece of the curve has than a cube.
constexpr double kRaggedness = 1.5;

/// Of a typical search, in mean spacings. That is about half the side of a leaf.
constexpr double kRadius = 2;

constexpr i64 kSampledForMiddle = 32;
constexpr i64 kSampledForCost = 1024;

}  // namespace

template <class Real>
Bounds<double> findMiddle(Device& device, const PointSource<Real>& points) {
  Bounds<double> middle{};
  for (int axis = 0; axis < kMaxAxes; ++axis) middle.low[axis] = -(middle.high[axis] = infinity<double>());
  if (points.count < kSampledForMiddle) return middle;
  const auto sampled = [points] KITH_DEVICE(i64 i) { return points(sampledItem(i, points.count / kSampledForMiddle)); };
  std::vector<Point<Real>> sample = tabulate<Point<Real>>(device, kSampledForMiddle, sampled).download();
  for (int axis = 0; axis < points.space.dimensions; ++axis) {
    std::ranges::sort(sample, {}, [axis](const Point<Real>& point) { return point[axis]; });
    middle.low[axis] = sample[kSampledForMiddle / 8 - 1][axis];
    middle.high[axis] = sample[kSampledForMiddle - kSampledForMiddle / 8][axis];
  }
  return middle;
}

bool isBalanced(const std::vector<i64>& offsets) {
  const double most =
      (1 + kCostOfMoves) * static_cast<double>(offsets.back()) / static_cast<double>(offsets.size() - 1);
  return std::ranges::adjacent_find(
             offsets, [=](i64 first, i64 end) { return static_cast<double>(end - first) > most; }) == offsets.end();
}

template <class Real>
double estimateCost(const Runtime& runtime, const TreeView<Real>& tree, const TopTreeView<Real>& top, i64 total) {
  const i64 count = tree.points.count;
  const i64 stride = count / kSampledForCost + 1;
  const int axes = tree.space.dimensions;
  const auto reached = [=, points = tree.points, leaves = tree.levels[0]] KITH_DEVICE(i64 i) -> i64 {
    const i64 query = sampledItem(i, stride);
    const Point<Real> point = points(query);
    const Bounds<Real> leaf = leaves.at(query / kWidth, axes);
    Real radius = 0;
    forAxes(axes, [&](int axis) { radius += (leaf.high[axis] - leaf.low[axis]) / static_cast<Real>(2 * axes); });
    i64 ranks = 0;
    top.forRanksInReach(
        {point, point}, radius * radius, Targets::others, top.scope(Targets::others, radius * radius, true),
        [](u32 /*node*/, Real /*gap*/) { return true; }, [&](u32 /*rank*/) { return ++ranks > 0; });
    return ranks;
  };
  // Answering another rank's query costs about as much as one of the rank's own.
  const i64 searches = count + stride * reduce(runtime.device, count / stride, i64{0}, reached, Plus{});
  return static_cast<double>(runtime.comm.max(searches)) * runtime.comm.size() /
         static_cast<double>(greater<i64>(total, 1));
}

double costOfMoving(i64 total, int ranks, int dimensions) {
  const double side = std::pow(static_cast<double>(total) / ranks + 1, 1.0 / dimensions);
  const double reached = kRaggedness * (std::pow(1 + 2 * kRadius / side, dimensions) - 1);
  return 1 + kCostOfMoves + lesser<double>(reached, ranks - 1);
}

KITH_INSTANTIATE(findMiddle);
KITH_INSTANTIATE(estimateCost);

}  // namespace kith::KITH_BACKEND
