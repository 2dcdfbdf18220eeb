#pragma once

#include "src/device/executor.hpp"
#include "src/geometry/fixed_point.hpp"
#include "src/search/range/weights_view.hpp"

namespace kith::KITH_BACKEND {

/// The storage behind a `WeightsView`. By default, every point weighs 1.
struct TreeWeights {
  FixedPoint unit;
  Buffer<i64> ofPoint;
  Buffer<i128> ofNode[kMaxLevels];
  WeightsView view;
};

template <class Below>
Buffer<i128> sumBlocks(Device& device, const Buffer<Below>& values) {
  const i64 count = values.size();
  return tabulate<i128>(device, divideUp(count, kWidth), [count, at = values.data()] KITH_DEVICE(i64 node) {
    i128 sum = 0;
    for (i64 i = node * kWidth; i < lesser((node + 1) * kWidth, count); ++i) sum += at[i];
    return sum;
  });
}

/// The weights of `points`, in their order and padded with zeros to whole blocks. Null stands for weights of 1.
template <class Real>
Buffer<i64> weighPoints(Device& device, const PointsView<Real>& points, const i64* byLocalIndex) {
  return tabulate<i64>(device, roundUp(points.count, kWidth), [points, byLocalIndex] KITH_DEVICE(i64 i) -> i64 {
    if (i >= points.count) return 0;
    return byLocalIndex != nullptr ? byLocalIndex[points.localIndices[i]] : 1;
  });
}

/// Sums the points' weights, which are multiples of `unit`, up the tree.
template <class Real>
TreeWeights weighTree(Device& device, const TreeView<Real>& tree, const i64* byLocalIndex, FixedPoint unit) {
  TreeWeights weights{.unit = unit};
  weights.ofPoint = weighPoints(device, tree.points, byLocalIndex);
  weights.view.ofPoint = weights.ofPoint.data();
  for (int level = 0; level < tree.height; ++level) {
    weights.ofNode[level] =
        level == 0 ? sumBlocks(device, weights.ofPoint) : sumBlocks(device, weights.ofNode[level - 1]);
    weights.view.ofNode[level] = weights.ofNode[level].data();
  }
  return weights;
}

}  // namespace kith::KITH_BACKEND
