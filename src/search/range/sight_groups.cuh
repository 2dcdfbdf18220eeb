#pragma once

#include "src/search/range/block_histogram.cuh"
#include "src/search/range/sight_task.hpp"
#include "src/search/walk.hpp"

namespace kith::gpu {

template <class Real>
struct SightGroupSearch {
  SightTask<Real> task;
  HistogramShape shape;
  u32* taken;       ///< Warps take groups until there are none left.
  const u32* stop;  ///< Null, or becomes non-zero if the call is interrupted.
};

/// Pair counts in two coordinates. As in `PairGroups`, a warp searches for a group of 32 neighbouring queries, one in
/// each lane. But there are too many bins for each lane to have its own, so the warps of a block share a histogram, and
/// take one group after another to spread the cost of emptying it.
template <class Real, bool Weighted>
class SightGroups {
  static constexpr int kWarps = 8;
  static constexpr int kUnroll = 4;
  static constexpr u32 kLeavesPerDrain = (1U << 31) / (kWarps * kWidth * kWidth);

  struct alignas(16) Turned {
    Real at[Sight<Real>::kAxes];
  };

  /// The points of a leaf that the group may reach.
  struct Tile {
    Turned points[kWidth];
    i64 weights[Weighted ? kWidth : 1];
  };

 public:
  using Arguments = SightGroupSearch<Real>;
  using Histogram = BlockHistogram<Weighted>;
  static constexpr int kThreads = kWarps * kWidth;
  static constexpr int kResidentBlocks = blocksThatFit(sizeof(Real) == 8 ? 2 : Weighted ? 3 : 4, kWarps);
  static constexpr u32 kTileBytes = kWarps * sizeof(Tile);

  __device__ KITH_INLINE static void run(const Arguments& search) {
    __shared__ Tile tiles[kWarps];
    extern __shared__ u32 histogramWords[];
    const Histogram histogram(search.shape, histogramWords, search.task.bins);
    SightGroups visitor(search, tiles[uniform(threadIdx.x / kWidth)], histogram);
    while (visitor.takeGroup()) walk(visitor, search.task.tree.height - 1);
    histogram.finish();
  }

  __device__ KITH_INLINE u32 open(int level, u32 first) const {
    if (search_.stop != nullptr && anyLane(atomic::load(search_.stop) != 0)) return 0;
    const Level<Real>& nodes = task_.tree.levels[level];
    const u32 node = first + laneIndex();
    const bool near = task_.sight.reaches(task_.boxOf(nodes, first / kWidth, laneIndex()), queryBox_);
    return ballot(near && node < nodes.count && (!task_.laterOnly || node >= group_ >> (kWidthBits * level)));
  }

  __device__ KITH_INLINE int choose(int level, u32 first, u32& todo) const {
    const int child = takeLowest(todo);
    const Bounds<Real> box = task_.boxOf(task_.tree.levels[level], first / kWidth, child);
    if (level > 0 && !anyLane(!task_.sight.isInCore(query_, box))) return -1;
    return anyLane(task_.sight.reaches(box, {query_, query_})) ? child : -1;
  }

  __device__ KITH_INLINE void scan(u32 leaf) {
    const int count = fillTile(leaf);
    u32 partners = group_ * kWidth + laneIndex() < task_.queries.count ? lowBits(count) : 0;
    // The group reaches all of its own leaf, so that those points keep their lanes in the tile.
    if (task_.laterOnly && leaf == group_) partners &= ~1U << laneIndex();
#pragma unroll 1
    for (int first = 0; first < count; first += kUnroll) addPairs(first, partners >> first);
    if (++leaves_ % kLeavesPerDrain == 0) histogram_.drainCounts();
  }

 private:
  __device__ KITH_INLINE SightGroups(const Arguments& search, Tile& tile, const Histogram& histogram)
      : search_(search), task_(search.task), tile_(tile), histogram_(histogram) {
    tile.points[laneIndex()] = {};  // since the last few that are measured may lie past the end
    if constexpr (Weighted) tile.weights[laneIndex()] = 0;
  }

  __device__ KITH_INLINE bool takeGroup() {
    group_ = uniform(laneIndex() == 0 ? atomic::add(search_.taken, 1U) : 0);
    if (group_ >= divideUp(task_.queries.count, kWidth)) return false;
    query_ = task_.sight.turn(task_.queries.block(group_) + laneIndex(), kWidth);
    if constexpr (Weighted) weight_ = task_.queryWeights[group_ * kWidth + laneIndex()];
    queryBox_ = warpBounds<3>(query_);
    wraps_ = anyLane(task_.sight.wraps(queryBox_));
    return true;
  }

  /// Returns the number of points in the tile.
  __device__ KITH_INLINE int fillTile(u32 leaf) {
    const u32 index = leaf * kWidth + laneIndex();
    const Point<Real> point = task_.sight.turn(task_.tree.points.block(leaf) + laneIndex(), kWidth);
    const bool near = index < task_.tree.points.count && task_.sight.reaches({point, point}, queryBox_);
    const u32 passed = ballot(near);
    __syncwarp();
    if (near) {
      const int place = countBits(passed & lanesBelow());
      tile_.points[place] = {{point[0], point[1], point[2], point[3]}};
      if constexpr (Weighted) tile_.weights[place] = task_.weights.ofPoint[index];
    }
    __syncwarp();
    return countBits(passed);
  }

  /// Pairs this lane's query with those of the tile's next few points that the low bits of `partners` name.
  __device__ KITH_INLINE void addPairs(int first, u32 partners) const {
    Separation<Real> pairs[kUnroll];
    task_.sight.withMeasure(wraps_, [&]<class Measure>(Measure) {
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) {
        const Turned other = tile_.points[first + i];
        const Point<Real> point{{other.at[0], other.at[1], other.at[2], other.at[3]}};
        pairs[i] = Measure::of(point, query_, task_.sight.space.period);
      }
    });

    Real seconds[kUnroll];
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) seconds[i] = pairs[i].along;
    if (task_.sight.hasMu()) {
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) seconds[i] = muSquared(pairs[i]);
    }

    u32 rows[kUnroll];
    u32 columns[kUnroll];
    if (task_.hasTables()) {
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) {
        rows[i] = task_.first.table.binOf(pairs[i].first);
        columns[i] = task_.second.table.binOf(seconds[i]);
      }
    } else {
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) {
        rows[i] = task_.first.searchEdges(pairs[i].first) - 1;
        columns[i] = task_.second.searchEdges(seconds[i]) - 1;
      }
    }
    addToBins(first, partners, rows, columns);
  }

  __device__ KITH_INLINE void addToBins(int first, u32 partners, const u32 (&rows)[kUnroll],
                                        const u32 (&columns)[kUnroll]) const {
    u32 bins[kUnroll];
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) {
      const bool counts = (rows[i] < task_.first.bins) & (columns[i] < task_.second.bins) & ((partners & 1U << i) != 0);
      bins[i] = counts ? rows[i] * task_.second.bins + columns[i] : task_.binCount();
    }
    if (!Weighted && histogram_.holdsAllBins()) {
#pragma unroll
      for (const u32 bin : bins) histogram_.countOrDiscard(bin);
      return;
    }
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) {
      if (bins[i] < task_.binCount()) histogram_.add(bins[i], Weighted ? i128{weight_} * tile_.weights[first + i] : 0);
    }
  }

  const Arguments& search_;
  const SightTask<Real>& task_;
  Tile& tile_;
  const Histogram& histogram_;
  u32 leaves_ = 0;  ///< Scanned so far, by all the groups that this warp has taken.

  u32 group_ = 0;
  Point<Real> query_;
  i64 weight_ = 0;
  Bounds<Real> queryBox_;
  bool wraps_ = true;
};

}  // namespace kith::gpu
