#pragma once

#include "src/search/gpu/warp.cuh"
#include "src/search/range/edge_table.hpp"
#include "src/search/range/pair_task.hpp"
#include "src/search/walk.hpp"

namespace kith::gpu {

template <class Real>
struct PairGroupSearch {
  PairTask<Real> task;
  EdgeTable<Real> table;
  const u32* stop;  ///< Null, or becomes non-zero if the call is interrupted.
};

/// A lane's pairs in one bin. With weights, their number is in the low 32 bits and the points' weight in the others.
template <bool Weighted>
struct Tally {
  u32 value;

  __device__ KITH_INLINE void add(Tally more) { atomicAdd(&value, more.value); }  // which, unlike +=, does not wait
};

template <>
struct Tally<true> {
  i128 value;

  __device__ KITH_INLINE void add(Tally more) { value += more.value; }
};

/// Pair counts. One warp searches for 32 neighbouring queries, and each lane fills a histogram of its own in shared
/// memory. Radii are large here, so a prefilter would pass most points. Instead, a node counts whole if each lane has
/// all of it in one bin.
template <class Real, int Dim, bool Weighted>
class PairGroups {
  using Row = Tally<Weighted>[kWidth];

 public:
  using Arguments = PairGroupSearch<Real>;
  static constexpr int kThreads = kWidth;
  static constexpr int kResidentBlocks = blocksThatFit(sizeof(Real) == 4 && Dim <= 3 && !Weighted ? 32 : 16, 1);
  static constexpr int kMostEdges = (24 << 10) / sizeof(Row) - 1;

  /// There are rows for the pairs below the first edge and beyond the last, too.
  __host__ __device__ static constexpr u32 sharedBytes(int edges) { return (edges + 1) * sizeof(Row); }

  __device__ KITH_INLINE static void run(const Arguments& search) {
    __shared__ Tile tile;
    extern __shared__ uint4 sharedRows[];
    PairGroups group(search, tile, reinterpret_cast<Row*>(sharedRows));
    walk(group, search.task.tree.height - 1);
    group.addToBins();
  }

  __device__ KITH_INLINE u32 open(int level, u32 first) const {
    if (search_.stop != nullptr && anyLane(atomic::load(search_.stop) != 0)) return 0;
    const Level<Real>& nodes = tree_.levels[level];
    const Real gap = gapBetween<Dim>(nodes.at(first / kWidth, laneIndex(), Dim), queryBox_, tree_.space, wraps_);
    const u32 node = first + laneIndex();
    return ballot(gap <= limit_ && node < nodes.count && (!search_.task.laterOnly || node >= ancestor(level)));
  }

  __device__ KITH_INLINE int choose(int level, u32 first, u32& todo) {
    const int lane = takeLowest(todo);
    const u32 node = first + lane;
    if (holdsQueries(level, node)) return lane;
    const Bounds<Real> box = tree_.levels[level].at(node, Dim);
    const u32 row = search_.table.edgesBelow(gapBetween<Dim>(box, {query_, query_}, tree_.space, wraps_));
    if (anyLane(row != search_.table.edgesBelow(spanBetween<Dim>(query_, box, tree_.space)))) return lane;
    const i64 points = lesser(pointsUnder(level), tree_.points.count - node * pointsUnder(level));
    rows_[row][laneIndex()].add(tallyOf(points, search_.task.weights.ofNode[level], node));
    return -1;
  }

  __device__ KITH_INLINE void scan(u32 leaf) {
    const int lane = laneIndex();
    __syncwarp();
    tile_.points[lane] = {tree_.points.at(leaf, lane, Dim), 0};
    if constexpr (Weighted) tile_.tallies[lane] = tallyOf(1, search_.task.weights.ofPoint, leaf * kWidth + lane);
    __syncwarp();

    const int count = lesser<u32>(tree_.points.count - leaf * kWidth, kWidth);
    const bool own = holdsQueries(0, leaf);
    if (count == kWidth && !own) return wraps_ ? scanWhole<true>() : scanWhole<false>();
#pragma unroll 1
    for (int i = 0; i < count; ++i) {
      if (!own || i > lane) add(rowOf<true>(i), i);
    }
  }

 private:
  static constexpr int kUnroll = 8;

  struct Tile {
    Candidate<Real, Dim> points[kWidth];
    Tally<Weighted> tallies[Weighted ? kWidth : 1];
  };

  __device__ KITH_INLINE PairGroups(const Arguments& search, Tile& tile, Row* rows)
      : search_(search),
        tree_(search.task.tree),
        tile_(tile),
        rows_(rows),
        query_(search.task.queries.at(blockIdx.x, laneIndex(), Dim)),
        queryBox_(search.task.laterOnly ? tree_.levels[0].at(blockIdx.x, Dim) : warpBounds<Dim>(query_)),
        limit_(search.task.edges[search.task.edgeCount - 1]),
        wraps_(anyLane(limit_ >= clearanceSquared(queryBox_, tree_.space, Dim))) {
    for (int row = 0; row <= search.task.edgeCount; ++row) rows[row][laneIndex()] = {};
  }

  __device__ KITH_INLINE static u32 ancestor(int level) { return blockIdx.x >> (kWidthBits * level); }

  /// Such a node never counts whole, since only some of its points come after each query.
  __device__ KITH_INLINE bool holdsQueries(int level, u32 node) const {
    return search_.task.laterOnly && node == ancestor(level);
  }

  template <class Weight>
  __device__ KITH_INLINE static Tally<Weighted> tallyOf(u32 points, const Weight* weights, u32 at) {
    if constexpr (Weighted) {
      return {i128{weights[at]} * (i64{1} << 32) + points};
    } else {
      return {points};
    }
  }

  template <bool Wrap>
  __device__ KITH_INLINE u32 rowOf(int point) const {
    const Candidate<Real, Dim> other = tile_.points[point];
    return search_.table.edgesBelow(distanceSquared<Wrap>(other.point(), query_, tree_.space.period, Dim));
  }

  __device__ KITH_INLINE void add(u32 row, int point) {
    rows_[row][laneIndex()].add(Weighted ? tile_.tallies[point] : Tally<Weighted>{1});
  }

  template <bool Wrap>
  __device__ KITH_INLINE void scanWhole() {
#pragma unroll 1
    for (int first = 0; first < kWidth; first += kUnroll) {
      u32 rows[kUnroll];
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) rows[i] = rowOf<Wrap>(first + i);
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) add(rows[i], first + i);
    }
  }

  /// Each lane sums a bin, starting from a different column.
  __device__ KITH_INLINE void addToBins() const {
    const PairTask<Real>& task = search_.task;
    const u32 first = blockIdx.x * kWidth;
    __syncwarp();
    for (int bin = laneIndex(); bin + 1 < task.edgeCount; bin += kWidth) {
      u64 count = 0;
      ProductSum weight{};
#pragma unroll 4
      for (int i = 0; i < kWidth; ++i) {
        const int column = (bin + i) % kWidth;
        const auto tally = rows_[bin + 1][column].value;
        if (first + column >= task.queries.count) continue;
        count += static_cast<u32>(tally);
        if constexpr (Weighted) weight.add(task.queryWeights[first + column], tally >> 32);
      }
      atomic::addPairs(task.bins + bin, {count, weight});
    }
  }

  const Arguments& search_;
  const TreeView<Real>& tree_;
  Tile& tile_;
  Row* rows_;  ///< By the number of edges below a pair.
  Point<Real> query_;
  Bounds<Real> queryBox_;
  Real limit_;
  bool wraps_;
};

}  // namespace kith::gpu
