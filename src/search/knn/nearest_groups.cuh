#pragma once

#include "src/device/atomics.hpp"
#include "src/search/knn/outward_walk.cuh"
#include "src/search/knn/prefilter.cuh"
#include "src/search/knn/sorting_networks.cuh"
#include "src/search/tasks.hpp"

namespace kith::gpu {

template <class Real>
struct GroupSearch {
  NearestTask<Real> task;
  const u32* startLeaves;  ///< For each group. Null if the queries are the tree's own from `firstLeaf` on.
  u32 firstLeaf;
  const TreeIndex* excluded;  ///< Null if the task excludes no points, or each query only itself.
  u32* retryCount;
  Retry* retries;
};

/// kNN for k <= K. One warp searches for a *group* of 32 neighbouring queries, one in each lane.
///
/// The prefilter picks the candidates from each leaf, and all lanes test those. Each lane appends the ones within its
/// radius to its own queue in shared memory. When any queue is nearly full, every lane merges a batch from its queue
/// into its list of the best, which stays in registers.
///
/// A candidate is a 32-bit *key*, so that ordering two takes only a minimum and a maximum. The high bits are the
/// leading bits of its square; the low bits are its *slot*, which says where to find the point. Keys can be out of
/// order only if they are *tied*, with equal high bits, and exact squares put those right at the end. A query is left
/// to the general search if a tie runs two entries past the k-th, or if its group is too spread out to share leaves.
template <class Real, int Dim, int K>
class NearestGroups {
 public:
  using Arguments = GroupSearch<Real>;
  static constexpr int kThreads = kWidth;
  static constexpr int kBlocksIn3D = K == 8 ? 32 : K == 16 ? 28 : K == 32 ? 20 : K == 64 ? 16 : 8;
  static constexpr int kResidentBlocks =
      blocksThatFit(sizeof(Real) == 4 && Dim <= 3 ? kBlocksIn3D : kBlocksIn3D / 2, 1);

  __device__ KITH_INLINE static void run(const Arguments& search) {
    __shared__ Shared shared;
    NearestGroups group(search, shared);
    const bool finished = group.find();
    group.leaveForRetry(!finished || group.isUncertain());
    if (!finished) return;
    group.sortTies();
    const IndexMap& ids = search.task.sink.ids;
    ids.values != nullptr || ids.first != 0 ? group.template write<true>() : group.template write<false>();
  }

 private:
  static constexpr int kBatch = K < 32 ? 8 : K < 128 ? 16 : 32;
  static constexpr int kUnroll = K < 32 ? 4 : 8;
  static constexpr int kQueueLength = kBatch + kUnroll + (K == 8 ? 0 : 4);
  static constexpr int kEnough = 16;  // candidates to start a scan
  static constexpr int kMostLeaves = 128 << (K > 32 ? 1 : 0) << (Dim > 3 ? 1 : 0);
  static constexpr u32 kSlotMask = kMostLeaves * kWidth - 1;

  using Row = u32[kWidth + 1];  // padded, so that columns too can be read without conflicts

  struct Shared {
    Candidate<Real, Dim> tile[kEnough + kWidth + kUnroll];
    /// A batch of `kNone`, which pads short queues, and then the lanes' queues. At the end, the lanes' lists.
    Row keys[greater(kBatch + kQueueLength, K + 1)];
    u32 leaves[kMostLeaves];  ///< A slot is 32 times an index into this list, plus a lane.
    typename OutwardWalk<Real, Dim>::Stack suspended;
  };

  __device__ KITH_INLINE NearestGroups(const Arguments& search, Shared& shared)
      : search_(search),
        task_(search.task),
        shared_(shared),
        query_(lesser(blockIdx.x * kWidth + laneIndex(), task_.queries.count - 1)),
        limit_(task_.limits[query_]),
        queueEnd_(queueStart()) {}

  /// Sets the group up, and returns the leaf to start from.
  __device__ KITH_INLINE u32 start() {
    const TreeView<Real>& tree = task_.tree;
    const bool own = search_.startLeaves == nullptr;
    const u32 leaf = uniform(own ? search_.firstLeaf + blockIdx.x : search_.startLeaves[blockIdx.x]);
    shared_.leaves[0] = leaf;  // missing neighbours read this, even if no leaf passes the prefilter
    group_.query = task_.queries.at(query_, Dim);
    group_.queryBox = own ? tree.levels[0].at(leaf, Dim) : warpBounds<Dim>(group_.query);
    if (task_.excluded != nullptr) {
      excluded_ = search_.excluded != nullptr ? search_.excluded[query_] : leaf * kWidth + query_ % kWidth;
    }
    // The first radius is infinite, but a group that lies well inside the box will not need to look across a face.
    const Real clearance = clearanceSquared(group_.queryBox, tree.space, Dim);
    const Real size = distanceSquared<false>(group_.queryBox.low, group_.queryBox.high, tree.space.period, Dim);
    wrapsFrom_ = uniform(clearance > size * (K > 32 ? 4 : 1) ? kNone : leadingBits(clearance));
    prefilter_ = {task_.queries.block(blockIdx.x), group_.query, group_.queryBox, tree.space, wrapsFrom_ != kNone};
#pragma unroll
    for (int i = 0; i < K; ++i) list_.best[i] = i < padding() ? 0 : kNone;
#pragma unroll
    for (int i = 0; i < kBatch; ++i) storeShared(queueStart() - (i + 1) * sizeof(Row), kNone);
    updateRadius();
    return leaf;
  }

  /// False if it gives up.
  __device__ KITH_INLINE bool find() {
    OutwardWalk<Real, Dim> walk(task_.tree, group_, shared_.suspended, start());
    u32 leaves = 0;
    for (bool more = true; more;) {
      int count = 0;
      __syncwarp();
      do {
        const u32 leaf = walk.next();
        more = leaf != kNone;
        if (!more) break;
        const u32 passed = filter(leaf);
        // The prefilter is too coarse for queries that lie far apart.
        if (passed == 0 || (passed == kAllLanes && !walk.isReached(0, leaf))) continue;
        if (leaves == kMostLeaves) return false;
        count += addToTile(leaf, passed, leaves++, count);
      } while (count < kEnough);
      if (laneIndex() < kUnroll) shared_.tile[count + laneIndex()].at[0] = bitCast<float>(0x7fc00000U);  // never near
      __syncwarp();

      for (int scanned = 0;;) {
        const bool full = scanned < count && (group_.wraps ? scan<true>(scanned, count) : scan<false>(scanned, count));
        if (!full && (more || !anyLane(queueEnd_ != queueStart()))) break;
        drain();
        // Give up if most lanes have long ties, as among coincident points or on a lattice.
        if (countBits(ballot(isTied(list_.best[K - 1], list_.next[1]))) > kWidth / 2) return false;
      }
    }
    return true;
  }

  __device__ KITH_INLINE int padding() const { return K - static_cast<int>(task_.k); }
  __device__ KITH_INLINE static bool isTied(u32 key, u32 next) { return (key ^ next) <= kSlotMask && next != kNone; }

  __device__ KITH_INLINE static u32 keyOf(Real square, u32 slot) {
    if constexpr (sizeof(Real) == 4) {
      return (__float_as_uint(square) & ~kSlotMask) | slot;
    } else {
      return (__float_as_uint(__double2float_rz(square)) & ~kSlotMask) | slot;
    }
  }

  /// An upper bound on every square whose key is tied with the k-th best.
  __device__ KITH_INLINE float tieBound() const {
    return __uint_as_float(lesser(list_.best[K - 1] | kSlotMask, 0x7f7fffffU) + 1);
  }

  __device__ KITH_INLINE void updateRadius() {
    group_.radius = lesser(static_cast<Real>(tieBound()), limit_);
    group_.reach = warpMax(leadingBits(group_.radius) | group_.kReachSlack);
    group_.wraps = group_.reach >= wrapsFrom_;
    prefilter_.setRadius(group_.radius);
  }

  __device__ KITH_INLINE u32 filter(u32 leaf) const {
    if (!prefilter_.isUsable(group_.reach)) return kAllLanes;
    const Real* const block = task_.tree.points.coordinates + u64{leaf} * (Dim * kWidth);
    return group_.wraps ? prefilter_.template filter<true>(block) : prefilter_.template filter<false>(block);
  }

  /// Puts the leaf's points that have `passed` in the tile, after `count` others, and returns how many they are.
  __device__ KITH_INLINE int addToTile(u32 leaf, u32 passed, u32 leafSlot, int count) {
    const PointsView<Real>& points = task_.tree.points;
    passed &= __funnelshift_lc(kAllLanes, 0, points.count - leaf * kWidth);
    const u32 upToMine = passed << (kWidth - 1 - laneIndex());
    const Candidate<Real, Dim> candidate{points.at(leaf, laneIndex(), Dim), leafSlot * kWidth + laneIndex()};
    if (static_cast<int>(upToMine) < 0) shared_.tile[count + countBits(upToMine) - 1] = candidate;
    shared_.leaves[leafSlot] = leaf;
    if (excluded_ / kWidth == leaf) excludedSlot_ = leafSlot * kWidth + excluded_ % kWidth;
    return countBits(passed);
  }

  __device__ KITH_INLINE u32 queueStart() const { return sharedAddress(&shared_.keys[kBatch][laneIndex()]); }

  /// Queues the tile's candidates from `scanned` on. Stops early, and returns true, when some queue is nearly full.
  template <bool Wrap>
  __device__ KITH_INLINE bool scan(int& scanned, int count) {
    const u32 nearlyFull = sharedAddress(shared_.keys[kBatch + kQueueLength - kUnroll + 1]);
    bool full = false;
    do {
      Candidate<Real, Dim> candidates[kUnroll];
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) candidates[i] = shared_.tile[scanned + i];
#pragma unroll
      for (const Candidate<Real, Dim>& candidate : candidates) {
        const Real square = distanceSquared<Wrap>(candidate.point(), group_.query, task_.tree.space.period, Dim);
        if (square <= group_.radius) {
          storeShared(queueEnd_, keyOf(square, candidate.tag()));
          queueEnd_ += sizeof(Row);
        }
      }
      scanned += kUnroll;
      full = anyLane(queueEnd_ >= nearlyFull);
    } while (!full && scanned < count);
    return full;
  }

  __device__ KITH_INLINE void drain() {
    constexpr u32 kRow = sizeof(Row);
    u32 batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) batch[i] = loadShared(queueEnd_ - (i + 1) * kRow);
    queueEnd_ = greater(queueEnd_ - kBatch * kRow, queueStart());
    if (task_.excluded != nullptr) {
#pragma unroll
      for (u32& key : batch) key = (key & kSlotMask) == excludedSlot_ ? kNone : key;
    }
    list_.merge(batch);
    updateRadius();
  }

  __device__ KITH_INLINE bool isUncertain() const {
    if (isTied(list_.best[K - 1], list_.next[1])) return true;
    const Real clearance = clearanceSquared({group_.query, group_.query}, task_.tree.space, Dim);
    return wrapsFrom_ == kNone && group_.radius >= clearance && clearance < infinity<Real>();
  }

  __device__ KITH_INLINE void leaveForRetry(bool retries) const {
    const u32 retrying = ballot(retries && blockIdx.x * kWidth + laneIndex() == query_);
    if (retrying == 0) return;
    const u32 first =
        __shfl_sync(kAllLanes, laneIndex() == 0 ? atomic::add<u32>(search_.retryCount, countBits(retrying)) : 0, 0);
    if (retrying >> laneIndex() & 1) search_.retries[first + countBits(retrying & lanesBelow())] = {query_, tieBound()};
  }

  __device__ KITH_INLINE Entry<Real> entryOf(u32 key, const Point<Real>& query) const {
    const u32 leaf = shared_.leaves[(key & kSlotMask) / kWidth];
    const TreeView<Real>& tree = task_.tree;
    return {tree.points.localIndices[leaf * kWidth + key % kWidth],
            distanceSquared(tree.points.at(leaf, key % kWidth, Dim), query, tree.space.period, Dim)};
  }

  /// Moves each list, and the key that just missed it, to shared memory, and sorts tied keys by their exact squares.
  __device__ KITH_INLINE void sortTies() {
    const int lane = laneIndex();
    __syncwarp();
    u32 tied[divideUp(K, 32)]{};  // bit i: with the key after
#pragma unroll
    for (int i = 0; i < K; ++i) {
      shared_.keys[i][lane] = list_.best[i];
      if ((list_.best[i] ^ (i + 1 < K ? list_.best[i + 1] : list_.next[0])) <= kSlotMask) tied[i / 32] |= 1U << i % 32;
    }
    shared_.keys[K][lane] = list_.next[0];
#pragma unroll
    for (int word = 0; word * 32 < K; ++word) {
      for (u32 todo = tied[word] & ~lowBits(padding() - word * 32); todo != 0; todo &= todo - 1) {
        for (int i = word * 32 + lowestBit(todo); i >= padding(); --i) {
          const u32 before = shared_.keys[i][lane];
          const u32 key = shared_.keys[i + 1][lane];
          if (!isTied(before, key) || entryOf(before, group_.query) < entryOf(key, group_.query)) break;
          shared_.keys[i][lane] = key;
          shared_.keys[i + 1][lane] = before;
        }
      }
    }
  }

  /// Adjacent lanes write adjacent neighbours. Several are fetched at once, to share the wait.
  template <bool MapsIds>
  __device__ KITH_INLINE void write() {
    constexpr int kAtOnce = 4;
    const RowSink<Real>& sink = task_.sink;
    __syncwarp();
    shared_.tile[laneIndex()] = {group_.query, sink.row(query_)};
    __syncwarp();
    const u32 count = lesser<u32>(task_.queries.count - blockIdx.x * kWidth, kWidth) * K;
#pragma unroll 1
    for (u32 first = 0; first < kWidth * K; first += kAtOnce * kWidth) {
      Entry<Real> entries[kAtOnce];
      u32 rows[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const u32 at = first + i * kWidth + laneIndex();
        const Candidate<Real, Dim> query = shared_.tile[at / K];
        const u32 key = shared_.keys[at % K][at / K];
        entries[i] = entryOf(key != kNone ? key : 0, query.point());
        if (key == kNone) entries[i].index = kNoPoint;
        rows[i] = query.tag();
      }
      i64 ids[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i)
        ids[i] = MapsIds ? sink.idOf(entries[i].index) : static_cast<int>(entries[i].index);
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const u32 at = first + i * kWidth + laneIndex();
        const int column = static_cast<int>(at % K + sink.columns) - K;
        if (at < count && column >= 0) sink.write(u64{rows[i]} * sink.columns + column, entries[i].square, ids[i]);
      }
    }
  }

  const Arguments& search_;
  const NearestTask<Real>& task_;
  Shared& shared_;
  TreeIndex query_;
  Real limit_;
  u32 queueEnd_;  ///< An address in shared memory.
  QueryGroup<Real> group_;
  Prefilter<Real, Dim> prefilter_;
  u32 wrapsFrom_;  ///< The reach at which the search must look across a face.
  TreeIndex excluded_ = kNone;
  u32 excludedSlot_ = kNone;
  LeastKeys<K> list_;  ///< Starts with `padding()` zeros.
};

}  // namespace kith::gpu
