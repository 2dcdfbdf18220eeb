#pragma once

#include "src/search/gpu/warp.cuh"
#include "src/search/point_limits.hpp"

namespace kith::gpu {

/// A warp's 32 queries, and how far they still have to look.
template <class Real>
struct QueryGroup {
  static constexpr u32 kReachSlack = 2 * kWidth - 1;

  Point<Real> query;      ///< This lane's.
  Real radius;            ///< This lane's.
  Bounds<Real> queryBox;  ///< Around all lanes' queries.
  u32 reach;              ///< The leading bits of the largest radius, with those of `kReachSlack` set.
  bool wraps;
};

/// Yields the leaves that a group may reach, nearest first: a given leaf, then its siblings, then the leaves under its
/// parent's siblings, and so on. If `PointsReach`, it also yields those whose points' own limits may reach the group.
template <class Real, int Dim, bool PointsReach>
class OutwardWalk {
 public:
  using Stack = u32[kMaxLevels][kWidth];

  __device__ KITH_INLINE OutwardWalk(const TreeView<Real>& tree, const QueryGroup<Real>& group, Stack& suspended,
                                     u32 leaf, const PointLimits<Real>* limits)
      : tree_(tree), limits_(limits), group_(group), suspended_(suspended), leaves_(childrenOf(0, leaf / kWidth)) {
    if (laneIndex() == leaf % kWidth) leaves_.priority = laneIndex();
    nodes_ = {leaf / kWidth, kNone};
  }

  /// The next leaf, or `kNone`.
  __device__ KITH_INLINE u32 next() {
    u32 leaf = 0;
    while (!take(leaves_, leaf)) {
      u32 parent = 0;
      if (!findParent(parent)) return kNone;
      leaves_ = childrenOf(0, parent);
    }
    return leaf;
  }

  /// Whether the box of a node is within some query's radius. `next` does not ask this of leaves.
  __device__ KITH_INLINE bool isReached(int level, u32 node) const {
    const Bounds<Real> box = tree_.levels[level].at(node, Dim);
    const Real gap = gapBetween<Dim>(box, {group_.query, group_.query}, tree_.space, wraps());
    return anyLane(gap <= (PointsReach ? greater(group_.radius, limits_->ofNode[level][node]) : group_.radius));
  }

 private:
  /// The children of one node.
  struct Siblings {
    u32 parent;
    u32 priority;  ///< Of this lane's child: its gap's leading bits, then the lane. `kNone` once taken.
  };

  __device__ KITH_INLINE bool wraps() const { return PointsReach || group_.wraps; }

  __device__ KITH_INLINE Siblings childrenOf(int level, u32 parent) const {
    const Level<Real>& nodes = tree_.levels[level];
    const Real gap = gapBetween<Dim>(nodes.at(parent, laneIndex(), Dim), group_.queryBox, tree_.space, wraps());
    const u32 child = parent * kWidth + laneIndex();
    if (PointsReach && leadingBits(gap) > group_.reach && gap > limits_->ofNode[level][child]) return {parent, kNone};
    // A priority below `kWidth` is reserved for the leaf to start from.
    const u32 priority = (leadingBits(gap) / kWidth | 1) * kWidth + laneIndex();
    return {parent, child < nodes.count ? priority : kNone};
  }

  /// Takes the nearest of `siblings`, if it is within reach.
  __device__ KITH_INLINE bool take(Siblings& siblings, u32& node) const {
    const u32 nearest = warpMin(siblings.priority);
    if (siblings.priority == nearest) siblings.priority = kNone;
    node = siblings.parent * kWidth + nearest % kWidth;
    return PointsReach ? nearest != kNone : nearest <= group_.reach;
  }

  /// Finds the next parent of leaves that some query reaches.
  __device__ KITH_INLINE bool findParent(u32& node) {
    while (true) {
      if (take(nodes_, node)) {
        if (!isReached(level_, node)) continue;
        if (level_ == 1) return true;
        suspended_[level_--][laneIndex()] = nodes_.priority;
        nodes_ = childrenOf(level_, node);
      } else if (++level_ == tree_.height) {
        return false;
      } else if (level_ <= highestLevel_) {
        nodes_ = {nodes_.parent / kWidth, suspended_[level_][laneIndex()]};
      } else {
        const u32 done = nodes_.parent;
        nodes_ = childrenOf(highestLevel_ = level_, done / kWidth);
        if (laneIndex() == done % kWidth) nodes_.priority = kNone;
      }
    }
  }

  const TreeView<Real>& tree_;
  const PointLimits<Real>* limits_;
  const QueryGroup<Real>& group_;
  Stack& suspended_;  ///< For each level above `level_`, the lanes' priorities.
  Siblings leaves_;
  Siblings nodes_;  ///< At `level_`.
  int level_ = 0;
  int highestLevel_ = 0;  ///< The highest level that the walk has climbed to.
};

}  // namespace kith::gpu
