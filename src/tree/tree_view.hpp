// The tree as kernels see it.
//
// Points lie in Hilbert order. A leaf is 32 consecutive points, and a node is 32 consecutive children, each with a
// tight box, so there are no pointers and every size follows from the number of points. All arrays are stored in blocks
// of 32, one row for each axis: a warp, or a few CPU vectors, reads a whole leaf or all children of a node at once.
// The last block of each array is padded with copies of its last item.
#pragma once

#include "src/geometry/metric.hpp"
#include "src/tree/indices.hpp"

namespace kith {

inline constexpr int kWidth = 32;
inline constexpr int kWidthBits = 5;
inline constexpr int kMaxLevels = 6;
inline constexpr i64 kMaxPoints = (i64{1} << 31) - 1;
static_assert(kMaxPoints <= i64{1} << (kWidthBits * (kMaxLevels + 1)));

/// Where item `item`'s value in row 0 lies, in an array of blocks with `rows` rows.
KITH_HOST_DEVICE KITH_INLINE u64 blockedAt(u32 item, int rows) {
  return u64{item / kWidth} * (rows * kWidth) + item % kWidth;
}

template <class Real>
struct PointsView {
  const Real* coordinates;
  const LocalIndex* localIndices;  ///< By tree index.
  u32 count;
  int dimensions;

  KITH_HOST_DEVICE const Real* block(u32 leaf) const { return coordinates + u64{leaf} * (dimensions * kWidth); }

  /// `axes` repeats `dimensions`, for kernels that know it at compile time.
  KITH_HOST_DEVICE KITH_INLINE Point<Real> at(TreeIndex index, int axes) const {
    return at(index / kWidth, index % kWidth, axes);
  }

  KITH_HOST_DEVICE KITH_INLINE Point<Real> at(u32 leaf, u32 lane, int axes) const {
    const Real* const first = coordinates + lane + u64{leaf} * (axes * kWidth);
    Point<Real> point{};
    forAxes(axes, [&](int axis) { point[axis] = first[axis * kWidth]; });
    return point;
  }

  KITH_HOST_DEVICE KITH_INLINE Point<Real> operator()(i64 index) const { return at(index, dimensions); }
  Point<Real> operator()(LocalIndex) const = delete;

  KITH_HOST_DEVICE void prefetch(i64 /*index*/) const {}  // blocks are read in order, so there is no need

  /// The points from `first`, which starts a leaf, to `first + size`.
  KITH_HOST_DEVICE PointsView slice(i64 first, i64 size) const {
    return {block(first / kWidth), localIndices + first, static_cast<u32>(size), dimensions};
  }
};

template <class Real>
struct Level {
  const Real* boxes;           ///< Rows: the low side on each axis, then the high side on each.
  const LocalIndex* smallest;  ///< The smallest local index under each node, which lets ties be pruned.
  u32 count;

  KITH_HOST_DEVICE KITH_INLINE Bounds<Real> at(u32 node, int axes) const {
    return at(node / kWidth, node % kWidth, axes);
  }

  KITH_HOST_DEVICE KITH_INLINE Bounds<Real> at(u32 parent, u32 child, int axes) const {
    const Real* const first = boxes + child + u64{parent} * (2 * axes * kWidth);
    Bounds<Real> box{};
    forAxes(axes, [&](int axis) {
      box.low[axis] = first[axis * kWidth];
      box.high[axis] = first[(axes + axis) * kWidth];
    });
    return box;
  }
};

template <class Real>
struct TreeView {
  Space<Real> space;
  PointsView<Real> points;
  Level<Real> levels[kMaxLevels];  ///< Level 0 holds the leaves; the last has at most 32 nodes.
  int height;                      ///< At least 1, even with no points.
};

/// A value for each point and each node of a tree. The arrays are padded like the tree's.
template <class T>
struct TreeValues {
  const T* ofPoint = nullptr;
  const T* ofNode[kMaxLevels]{};
};

/// Points under a full node of `level`.
KITH_HOST_DEVICE KITH_INLINE i64 pointsUnder(int level) { return i64{1} << (kWidthBits * (level + 1)); }

}  // namespace kith
