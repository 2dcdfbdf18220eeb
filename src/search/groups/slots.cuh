// For the policies that keep candidates by their slots, and find their points again to write them.
#pragma once

#include "src/search/gpu/warp.cuh"

namespace kith::gpu {

/// Finds the point of a slot.
template <class Real, int Dim>
class Slots {
 public:
  /// `leaves` is in shared memory. `excluded` is the point that this lane's query leaves out, or `kNone`.
  __device__ KITH_INLINE Slots(const TreeView<Real>& tree, u32* leaves, TreeIndex excluded)
      : tree_(tree), leaves_(leaves), excluded_(excluded) {
    leaves[0] = 0;  // so that slot 0 can be read even if no leaf has candidates
  }

  __device__ KITH_INLINE void enter(u32 leaf, u32 number) {
    leaves_[number] = leaf;
    if (excluded_ / kWidth == leaf) excludedSlot_ = number * kWidth + excluded_ % kWidth;
  }

  __device__ KITH_INLINE bool isExcluded(u32 slot) const { return slot == excludedSlot_; }

  __device__ KITH_INLINE LocalIndex indexOf(u32 slot) const {
    return tree_.points.localIndices[leaves_[slot / kWidth] * kWidth + slot % kWidth];
  }

  __device__ KITH_INLINE Entry<Real> entryOf(u32 slot, const Point<Real>& query) const {
    const Point<Real> point = tree_.points.at(leaves_[slot / kWidth], slot % kWidth, Dim);
    return {indexOf(slot), distanceSquared(point, query, tree_.space.period, Dim)};
  }

 private:
  const TreeView<Real>& tree_;
  u32* leaves_;
  TreeIndex excluded_;
  u32 excludedSlot_ = kNone;
};

}  // namespace kith::gpu
