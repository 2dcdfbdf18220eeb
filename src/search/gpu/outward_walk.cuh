#pragma once

#include "src/search/gpu/warp.cuh"

namespace kith::gpu {

/// A warp's 32 queries, and how far they still have to look.
template <class Real>
struct QueryGroup {
  Point<Real> query;  ///< This lane's.
  Real radius;        ///< This lane's.
  Bounds<Real> home;  ///< Around all lanes' queries.
  u32 reach;          ///< The leading bits of the largest radius.
  bool wraps;
};

/// Yields the leaves that a group can reach, nearest first: a given leaf, then its siblings, then the leaves under its
/// parent's siblings, and so on.
template <class Real, int Dim>
class OutwardWalk {
 public:
  using Stack = u32[kMaxLevels][kWidth];

  /// The caller deals with `leaf` itself.
  __device__ KITH_INLINE OutwardWalk(const TreeView<Real>& tree, Stack& suspended, u32 leaf)
      : tree_(tree), suspended_(suspended), first_(leaf / kWidth * kWidth), skipped_(leaf) {}

  /// The next leaf, or `kNone`.
  __device__ KITH_INLINE u32 next(const QueryGroup<Real>& group) {
    const int lane = laneIndex();
    while (true) {
      if (skipped_ != kRanked) {
        const u32 node = first_ + lane;
        const Real gap = gapBetween<Dim>(tree_.levels[level_].at(node, Dim), group.home, tree_.space, group.wraps);
        rank_ = node < tree_.levels[level_].count && node != skipped_ ? (leadingBits(gap) & ~kLaneMask) | lane : kNone;
        skipped_ = kRanked;
      }
      const u32 nearest = warpMin(rank_);
      if ((nearest & ~kLaneMask) <= group.reach) {
        if (rank_ == nearest) rank_ = kNone;
        const u32 node = first_ + (nearest & kLaneMask);
        if (!isWanted(node, group)) continue;
        if (level_ == 0) return node;
        suspended_[level_--][lane] = rank_;
        first_ = node * kWidth;
        skipped_ = kNone;
        continue;
      }
      if (++level_ == tree_.height) return kNone;
      const u32 parent = first_ / kWidth;
      first_ = parent / kWidth * kWidth;
      if (level_ <= summit_) {
        rank_ = suspended_[level_][lane];
      } else {
        summit_ = level_;
        skipped_ = parent;
      }
    }
  }

 private:
  static constexpr u32 kLaneMask = kWidth - 1;
  static constexpr u32 kRanked = kNone - 1;

  __device__ KITH_INLINE bool isWanted(u32 node, const QueryGroup<Real>& group) const {
    const Level<Real>& level = tree_.levels[level_];
    const Real gap = gapBetween<Dim>(level.at(node, Dim), {group.query, group.query}, tree_.space, group.wraps);
    return anyLane(gap <= group.radius);
  }

  const TreeView<Real>& tree_;
  Stack& suspended_;  ///< For each level above this, the lanes' `rank_`.
  int level_ = 0;
  int summit_ = 0;    ///< The highest level that has been ranked.
  u32 first_;         ///< The first of the 32 siblings being visited.
  u32 skipped_;       ///< A sibling that is done, or `kNone`, while the siblings are still to be ranked.
  u32 rank_ = kNone;  ///< This lane's sibling: its gap, rounded down, and the lane; `kNone` once visited.
};

}  // namespace kith::gpu
