// Friends-of-friends on the GPU. One warp links one leaf.
#pragma once

#include "src/search/fof/union_find.hpp"
#include "src/search/gpu/warp.cuh"
#include "src/search/tasks.hpp"
#include "src/search/walk.hpp"

namespace kith::gpu {

inline constexpr int kLinkWarps = 4;

template <class Real, int Dim>
inline constexpr int kLinkBlocks = blocksThatFit(sizeof(Real) * Dim <= 12 ? 16 : 4, kLinkWarps);

template <class Real, int Dim>
struct LinkWithinLeaves {
  using Arguments = LeafLinkTask<Real>;
  static constexpr int kThreads = kLinkWarps * kWidth;
  static constexpr int kResidentBlocks = kLinkBlocks<Real, Dim>;

  __device__ KITH_INLINE static void run(const Arguments& task) {
    __shared__ Candidate<Real, Dim> tiles[kLinkWarps][kWidth];
    const TreeView<Real>& tree = task.tree;
    const u32 leaf = uniform(blockIdx.x * kLinkWarps + threadIdx.x / kWidth);
    if (leaf >= tree.levels[0].count) return;
    const int lane = laneIndex();
    const u32 first = leaf * kWidth;
    const Point<Real> point = tree.points.at(first + lane, Dim);
    auto& tile = tiles[leaf % kLinkWarps];
    tile[lane] = {point, 0};
    __syncwarp();

    u32 friends = 0;
    if (task.limit >= clearanceSquared(tree.levels[0].at(leaf, Dim), tree.space, Dim)) {
#pragma unroll 1
      for (int i = 0; i < kWidth; ++i) {
        if (distanceSquared<true>(tile[i].point(), point, tree.space.period, Dim) <= task.limit) friends |= 1U << i;
      }
    } else {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        const Candidate<Real, Dim> other = tile[i];
        if (distanceSquared<false>(other.point(), point, tree.space.period, Dim) <= task.limit) friends |= 1U << i;
      }
    }

    // Each ballot grows a component by its friends.
    int root = lane;
    for (u32 todo = ballot(friends != 1U << lane); todo != 0;) {
      u32 component = todo & -todo;
      for (u32 grown = 0; (grown = ballot((friends & component) != 0)) != component;) component = grown;
      if (component >> lane & 1) root = lowestBit(component);
      todo &= ~component;
    }
    task.components.parent[first + lane] = first + root;
    const bool joined = !anyLane(root != 0);
    if (lane == 0) task.components.roots[0][leaf] = joined ? first : kNone;
  }
};

template <class Real, int Dim>
class LinkAcrossLeaves {
 public:
  using Arguments = LinkTask<Real>;
  static constexpr int kThreads = kLinkWarps * kWidth;
  static constexpr int kResidentBlocks = kLinkBlocks<Real, Dim>;

  __device__ KITH_INLINE static void run(const Arguments& task) {
    __shared__ Tile tiles[kLinkWarps];
    const u32 leaf = uniform(blockIdx.x * kLinkWarps + threadIdx.x / kWidth);
    if (u64{leaf} * kWidth >= task.queries.count) return;
    LinkAcrossLeaves linker(task, tiles[leaf % kLinkWarps], leaf);
    if (anyLane(task.repeats(leaf, linker.queryBox_, Dim))) {
      if (linker.commonRoot_ == kNone || laneIndex() == 0)
        unite(linker.parent(), linker.root_, task.treeIndexOf(leaf * kWidth - 1));
      return;
    }
    for (int top = task.fromLevel; top < task.toLevel; ++top) {
      const u32 ancestor = task.imported != nullptr ? 0 : leaf >> (kWidthBits * top);
      linker.later_ = task.imported != nullptr ? kAllLanes : ~1U << ancestor % kWidth;
      walk(linker, top, ancestor / kWidth * kWidth);
    }
  }

  __device__ KITH_INLINE u32 open(int level, u32 first) {
    const u32 node = first + laneIndex();
    const Level<Real>& nodes = task_.tree.levels[level];
    const Real gap = gapBetween<Dim>(nodes.at(first / kWidth, laneIndex(), Dim), queryBox_, task_.tree.space, wraps_);
    bool near = (later_ >> laneIndex() & 1) && node < nodes.count && gap <= task_.limit;
    later_ = kAllLanes;
    if (near && commonRoot_ != kNone) {
      const u32 theirs = task_.components.roots[level][node];
      near = theirs == kNone || findRoot(parent(), theirs) != findRoot(parent(), commonRoot_);
    }
    return ballot(near);
  }

  __device__ KITH_INLINE int choose(int level, u32 first, u32& todo) {
    const int lane = takeLowest(todo);
    const Bounds<Real> box = task_.tree.levels[level].at(first + lane, Dim);
    return anyLane(gapBetween<Dim>(box, {point_, point_}, task_.tree.space, wraps_) <= task_.limit) ? lane : -1;
  }

  __device__ KITH_INLINE void scan(u32 leaf) {
    const int lane = laneIndex();
    const Point<Real> other = task_.tree.points.at(leaf, lane, Dim);
    bool near = gapBetween<Dim>({other, other}, queryBox_, task_.tree.space, wraps_) <= task_.limit;
    if (!anyLane(near)) return;
    root_ = findRoot(parent(), root_);
    const u32 theirs = near ? findRoot(parent(), leaf * kWidth + lane) : kNone;
    if (isCommon(root_)) {
      commonRoot_ = root_;
      near = near && theirs != root_;
    }
    const u32 kept = ballot(near);
    const int count = countBits(kept);
    __syncwarp();
    if (near) tile_[countBits(kept & lanesBelow())] = {other, theirs};
    __syncwarp();

    u32 hits = wraps_ ? findFriends<true>(count) : findFriends<false>(count);
    if (!anyLane(hits != 0)) return;
    // One union for each pair of roots, however many pairs of points call for it.
    const u32 alike = __match_any_sync(kAllLanes, lane < count ? tile_[lane].tag() : kNone);
    while (anyLane(hits != 0)) {
      const int hit = hits != 0 ? lowestBit(hits) : 0;
      const u32 target = hits != 0 ? tile_[hit].tag() : root_;
      hits &= ~__shfl_sync(kAllLanes, alike, hit);
      const u32 twins = __match_any_sync(kAllLanes, u64{root_} << 32 | target);
      if (target != root_ && lane == lowestBit(twins)) unite(parent(), root_, target);
    }
  }

 private:
  static constexpr int kUnroll = 4;
  using Tile = Candidate<Real, Dim>[kWidth];

  __device__ KITH_INLINE LinkAcrossLeaves(const Arguments& task, Tile& tile, u32 leaf) : task_(task), tile_(tile) {
    const TreeIndex index = leaf * kWidth + laneIndex();
    point_ = task.queries.at(index, Dim);
    if (task.imported != nullptr) {
      queryBox_ = warpBounds<Dim>(point_);
      root_ = task.imported[index];
      commonRoot_ = isCommon(root_) ? root_ : kNone;
    } else {
      queryBox_ = task.tree.levels[0].at(leaf, Dim);
      root_ = index;
      commonRoot_ = task.components.roots[0][leaf];
    }
    wraps_ = anyLane(task.limit >= clearanceSquared(queryBox_, task.tree.space, Dim));
  }

  __device__ KITH_INLINE u32* parent() const { return task_.components.parent; }
  __device__ KITH_INLINE static bool isCommon(u32 value) { return !anyLane(value != __shfl_sync(kAllLanes, value, 0)); }

  template <bool Wrap>
  __device__ KITH_INLINE u32 findFriends(int count) const {
    u32 hits = 0;
    for (int end = roundUp(count, kUnroll); end > 0; end -= kUnroll) {
      u32 some = 0;
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) {
        const Candidate<Real, Dim> other = tile_[end - kUnroll + i];
        const Real square = distanceSquared<Wrap>(other.point(), point_, task_.tree.space.period, Dim);
        if (square <= task_.limit && other.tag() != root_) some |= 1U << i;
      }
      hits = hits << kUnroll | some;
    }
    return hits & lowBits(count);
  }

  const Arguments& task_;
  Tile& tile_;
  Point<Real> point_;
  Bounds<Real> queryBox_;
  TreeIndex root_;        ///< Of this lane's point, when it was last looked up.
  TreeIndex commonRoot_;  ///< A point that all lanes' points are joined to, or `kNone`.
  u32 later_;             ///< The lanes to consider at the top of a walk.
  bool wraps_;
};

}  // namespace kith::gpu
