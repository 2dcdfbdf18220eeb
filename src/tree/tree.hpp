#pragma once

#include "src/tree/curve_order.hpp"
#include "src/tree/point_blocks.hpp"

namespace kith::KITH_BACKEND {

/// The key that gave each of a tree's points its place in the order, by tree index. They ascend.
template <class Real>
struct TreeKeys {
  Curve curve;
  PointsView<Real> points;
  const u64* placed;  ///< Null if the points have not moved since.

  KITH_DEVICE u64 operator()(i64 index) const { return placed != nullptr ? placed[index] : curve.key(points(index)); }
};

/// One device's tree. "src/tree/tree_view.hpp" describes it.
template <class Real>
struct LocalTree {
  Curve curve;
  PointBlocks<Real> points;
  Buffer<Real> boxes;
  Buffer<LocalIndex> smallest;
  TreeView<Real> view{};

  // Set once the tree has been refitted.
  std::shared_ptr<const Buffer<u64>> placedKeys;
  double sortedLeafSize = 0;  ///< A measure of the leaves when the points were last sorted.

  TreeKeys<Real> keys() const { return {curve, view.points, placedKeys ? placedKeys->data() : nullptr}; }
};

/// Completes a tree whose points are in place.
template <class Real>
void boundNodes(Device& device, LocalTree<Real>& tree, const Space<Real>& space);

/// The points in order along `curve`, to as many bits as they need.
template <class Real>
PointBlocks<Real> sortIntoBlocks(Device& device, const PointSource<Real>& points, const Curve& curve);

template <class Real>
LocalTree<Real> buildTree(Device& device, const PointSource<Real>& points, const Curve& curve);

/// The bounds of some points, and the first of them that is not finite, or `kNone`.
template <class Real>
struct CheckedBounds {
  Bounds<Real> bounds;
  u32 firstNonFinite;
};

template <class Real>
CheckedBounds<Real> findBounds(Device& device, const PointSource<Real>& points);

/// Fills in the values of the nodes from those of the points, if any, and returns the memory that holds them.
template <class T, class Real, class Combine>
std::vector<Buffer<T>> foldLevels(Device& device, const TreeView<Real>& tree, TreeValues<T>& values, Combine combine) {
  std::vector<Buffer<T>> levels;
  const T* below = values.ofPoint;
  for (int level = 0; below != nullptr && level < tree.height; ++level) {
    const i64 count = tree.levels[level].count;
    levels.push_back(tabulate<T>(device, roundUp(count, kWidth), [=] KITH_DEVICE(i64 node) {
      return foldRow(below + lesser(node, count - 1) * kWidth, combine);
    }));
    below = values.ofNode[level] = levels.back().data();
  }
  return levels;
}

/// The tree index of each point, by local index.
template <class Real>
Buffer<TreeIndex> treeIndicesOf(Device& device, const PointsView<Real>& points) {
  Buffer<TreeIndex> inverse(device, points.count);
  forEach(device, points.count, [points, out = inverse.data()] KITH_DEVICE(i64 i) { out[points.localIndices[i]] = i; });
  return inverse;
}

/// The tree indices of `count` points, given those of all by local index. `kNoPoint` becomes `kNone`.
Buffer<TreeIndex> toTreeIndices(Device& device, const LocalIndex* points, i64 count, const TreeIndex* ofAll);

}  // namespace kith::KITH_BACKEND
