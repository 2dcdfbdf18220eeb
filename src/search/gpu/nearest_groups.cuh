#pragma once

#include "src/device/atomics.hpp"
#include "src/search/gpu/outward_walk.cuh"
#include "src/search/gpu/sorting_networks.cuh"
#include "src/search/tasks.hpp"

namespace kith::gpu {

template <class Real>
struct GroupSearch {
  NearestTask<Real> task;
  const u32* startLeaves;  ///< For each group. Null if the queries are the tree's own, from `firstLeaf` on.
  u32 firstLeaf;
  u32 leafBudget;  ///< A group that needs more leaves is too spread out to gain from sharing them...
  u32* deferred;   ///< ...and is listed here, after the count, to be searched a query at a time.
};

/// kNN for k <= K, by one warp for each 32 neighbouring queries.
///
/// All lanes test the same candidates. Each appends those within its radius to its own queue in shared memory. When a
/// queue is nearly full, the whole warp drains a batch of each into its list of the best, which stays in registers.
template <class Real, int Dim, int K>
class NearestGroups {
 public:
  using Arguments = GroupSearch<Real>;
  static constexpr int kThreads = kWidth;

  __device__ KITH_INLINE static void run(const Arguments& search) {
    __shared__ Shared shared;
    NearestGroups(search.task, shared).find(search);
  }

 private:
  static constexpr int kBatch = K < 16 ? K : 16;
  static constexpr int kQueueLength = K == 8 ? 12 : K == 16 ? 24 : 44;
  static constexpr int kUnroll = 4;
  static constexpr int kRowsAtOnce = K < kWidth ? K : kWidth;  // of the lists, when they are written out

  using Row = Entry<Real>[kWidth + 1];  // padded, so that columns too can be read without conflicts

  struct Shared {
    Row queue[kQueueLength];
    Candidate<Real, Dim> tile[kWidth + kUnroll];
    typename OutwardWalk<Real, Dim>::Stack suspended;
  };

  __device__ KITH_INLINE NearestGroups(const NearestTask<Real>& task, Shared& shared)
      : task_(task), shared_(shared), place_(lesser(blockIdx.x * kWidth + laneIndex(), task.queries.count - 1)) {}

  __device__ KITH_INLINE void find(const Arguments& search) {
    const TreeView<Real>& tree = task_.tree;
    u32 leaf = search.startLeaves != nullptr ? search.startLeaves[blockIdx.x] : search.firstLeaf + blockIdx.x;
    group_.query = task_.queries.at(place_, Dim);
    group_.home = search.startLeaves != nullptr ? warpBounds<Dim>(group_.query) : tree.levels[0].at(leaf, Dim);
    clearance_ = leadingBits(clearanceSquared(group_.home, tree.space, Dim));
    const Real limit = task_.limits[place_];
#pragma unroll
    for (int i = 0; i < K; ++i)
      best_[i] = i < K - static_cast<int>(task_.k) ? Entry<Real>{0, 0} : Entry<Real>{kNone, limit};
    noteRadius();

    OutwardWalk<Real, Dim> walk(tree, shared_.suspended, leaf);
    int scanned = 0;
    int count = loadTile(leaf);
    for (u32 budget = search.leafBudget; true;) {
      while (leaf != kNone) {
        if (scanned >= count) {
          if ((leaf = walk.next(group_)) == kNone) break;
          if (budget-- == 0) {
            if (laneIndex() == 0) search.deferred[1 + atomic::add(search.deferred, 1U)] = blockIdx.x;
            return;
          }
          scanned = 0;
          count = loadTile(leaf);
        }
        if (group_.wraps ? scan<true>(scanned, count) : scan<false>(scanned, count)) break;
      }
      if (leaf == kNone && !anyLane(queued_ > 0)) break;
      drain();
    }
    write();
  }

  __device__ KITH_INLINE void noteRadius() {
    group_.radius = best_[K - 1].square;
    group_.lastNumber = best_[K - 1].number;
    group_.reach = warpMax(leadingBits(group_.radius));
    group_.wraps = group_.reach >= clearance_ && clearance_ != leadingBits(infinity<Real>());
  }

  /// Puts the leaf's points that some query may want in the tile, and returns their number.
  __device__ KITH_INLINE int loadTile(u32 leaf) {
    const PointsView<Real>& points = task_.tree.points;
    const u32 place = leaf * kWidth + laneIndex();
    const Point<Real> point = points.at(place, Dim);
    const u32 number = points.numbers[place];
    const Real gap = gapBetween<Dim>({point, point}, group_.home, task_.tree.space, group_.wraps);
    const bool near = place < points.count && leadingBits(gap) <= group_.reach;
    const u32 kept = ballot(near);
    const int count = countBits(kept);
    __syncwarp();
    if (near) shared_.tile[countBits(kept & lanesBelow())] = {point, number};
    if (laneIndex() < kUnroll)
      shared_.tile[count + laneIndex()].at[Dim] = bitCast<float>(0x7fc00000U);  // NaN is never near
    __syncwarp();
    return count;
  }

  __device__ KITH_INLINE Entry<Real>& queueAt(int bytes) const {
    return *reinterpret_cast<Entry<Real>*>(reinterpret_cast<char*>(&shared_.queue[0][laneIndex()]) + bytes);
  }

  /// Queues the tile's candidates from `scanned` on. Stops early, and returns true, when some queue is nearly full.
  template <bool Wrap>
  __device__ KITH_INLINE bool scan(int& scanned, int count) {
    bool full = false;
    do {
      Candidate<Real, Dim> candidates[kUnroll];
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) candidates[i] = shared_.tile[scanned + i];
#pragma unroll
      for (const Candidate<Real, Dim>& candidate : candidates) {
        const Real square = distanceSquared<Wrap>(candidate.point(), group_.query, task_.tree.space.period, Dim);
        if (square <= group_.radius) {
          queueAt(queued_) = {candidate.tag(), square};
          queued_ += sizeof(Row);
        }
      }
      scanned += kUnroll;
      full = anyLane(queued_ > static_cast<int>((kQueueLength - kUnroll) * sizeof(Row)));
    } while (!full && scanned < count);
    return full;
  }

  __device__ KITH_INLINE void drain() {
    constexpr int kRow = sizeof(Row);
    const Entry<Real> none{kNone, infinity<Real>()};
    Entry<Real> batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) batch[i] = i * kRow < queued_ ? queueAt(queued_ - (i + 1) * kRow) : none;
    queued_ = greater(queued_ - kBatch * kRow, 0);
    if (task_.excluded != nullptr) {
      const u32 excluded = task_.excluded[place_];
#pragma unroll
      for (Entry<Real>& entry : batch)
        entry = {entry.number == excluded ? kNone : entry.number,
                 entry.number == excluded ? none.square : entry.square};
    }
    keepLeast(best_, batch);
    noteRadius();
  }

  /// Transposes the lists through shared memory, so that a row is written by adjacent lanes.
  __device__ KITH_INLINE void write() {
    const RowSink<Real>& sink = task_.sink;
    const u32 row = sink.row(place_);
    const int queries = lesser<u32>(task_.queries.count - blockIdx.x * kWidth, kWidth);
    const int slot = laneIndex() % kRowsAtOnce;
#pragma unroll
    for (int part = 0; part < K; part += kRowsAtOnce) {
      __syncwarp();
#pragma unroll
      for (int i = 0; i < kRowsAtOnce; ++i) shared_.queue[i][laneIndex()] = best_[part + i];
      __syncwarp();
      const int column = part + slot - (K - static_cast<int>(sink.columns));
#pragma unroll 4
      for (int first = 0; first < kWidth; first += kWidth / kRowsAtOnce) {
        const int query = first + laneIndex() / kRowsAtOnce;
        const u64 start = u64{__shfl_sync(kAllLanes, row, query)} * sink.columns;
        const Entry<Real> entry = shared_.queue[slot][query];
        if (query < queries && column >= 0) sink.write(start + column, entry.square, entry.number);
      }
    }
  }

  const NearestTask<Real>& task_;
  Shared& shared_;
  u32 place_;
  QueryGroup<Real> group_;
  u32 clearance_;
  Entry<Real> best_[K];  ///< Ascending. The first K - k are padding.
  int queued_ = 0;       ///< In bytes.
};

}  // namespace kith::gpu
