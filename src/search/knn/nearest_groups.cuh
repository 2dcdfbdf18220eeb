#pragma once

#include "src/search/groups/slots.cuh"
#include "src/search/groups/traversal.cuh"
#include "src/search/knn/sorting_networks.cuh"

namespace kith::gpu {

template <class Real>
struct NearestGroupSearch {
  NearestTask<Real> task;
  Groups groups;
  const TreeIndex* excluded;  ///< Null if the task excludes no points, or each query only itself.
};

/// kNN for k <= K, as a policy of the group traversal.
///
/// Each lane appends the candidates within its radius to its own queue in shared memory. When any queue is nearly full,
/// every lane merges a batch from its queue into its list of the best, which stays in registers.
///
/// A candidate is a 32-bit *key*, so that ordering two takes only a minimum and a maximum. The high bits are the
/// leading bits of its square, and the low bits are its slot. Keys can be out of order only if they are *tied*, with
/// equal high bits, and exact squares put those right at the end. So a lane also keeps the *spills*: the keys that
/// miss its list but are tied with the last in it. A query is left to the general search if it has too many of those,
/// or if its group is too spread out to share leaves.
template <class Real, int Dim, int K>
class NearestGroups {
 public:
  using Arguments = NearestGroupSearch<Real>;
  static constexpr int kThreads = kWidth;
  static constexpr int kBlocksIn3D = K == 8 ? 32 : K == 16 ? 28 : K == 32 ? 20 : K == 64 ? 16 : 8;
  static constexpr int kResidentBlocks =
      blocksThatFit(sizeof(Real) == 4 && Dim <= 3 ? kBlocksIn3D : kBlocksIn3D / 2, 1);
  static constexpr int kMostLeaves = 128 << (K > 32 ? 1 : 0) << (Dim > 3 ? 1 : 0);

  __device__ KITH_INLINE static void run(const Arguments& search) {
    __shared__ Shared shared;
    u32 spills[kMostSpills + 1 + kBatch];  // in local memory, where it would take the whole class if it were a member
    NearestGroups group(search, shared, spills);
    Traversal& traversal = group.traversal_;
    const bool finished = traversal.run(group);
    const bool retries = !finished || group.spillCount() > kMostSpills || traversal.missedFace();
    traversal.leaveForRetry(retries, group.tieBound());
    if (!finished) return;

    const bool writes = !retries && traversal.isReal();
    group.sortTies(writes);
    const RowSink<Real>& sink = search.task.sink;
    if (sink.columns == 1) return group.writeLast(writes);
    shared.queries[laneIndex()] = {traversal.group().query, sink.row(traversal.query())};
    __syncwarp();
    const bool mapsIds = sink.ids.values != nullptr || sink.ids.first != 0;
    mapsIds ? group.template write<true>(ballot(writes)) : group.template write<false>(ballot(writes));
  }

  __device__ KITH_INLINE void enter(u32 leaf, u32 number) { slots_.enter(leaf, number); }

  __device__ KITH_INLINE bool take(int count, bool more) {
    const u32 nearlyFull = sharedAddress(shared_.keys[kBatch + kQueueLength - kUnroll + 1]);
    const auto enqueue = [&](Real square, u32 slot) {
      if (square <= traversal_.group().radius) {
        storeShared(queueEnd_, keyOf(square, slot));
        queueEnd_ += sizeof(Row);
      }
    };
    for (int measured = 0;;) {
      bool full = false;
      measured = traversal_.measure(measured, count, enqueue, [&] { return full = anyLane(queueEnd_ >= nearlyFull); });
      if (!full && (more || !anyLane(queueEnd_ != queueStart()))) return true;
      if (!drain()) return false;
    }
  }

 private:
  static constexpr int kBatch = K < 32 ? 8 : K < 128 ? 16 : 32;
  static constexpr int kUnroll = K < 32 ? 4 : 8;
  static constexpr int kQueueLength = kBatch + kUnroll + (K == 8 ? 0 : 4);
  static constexpr u32 kSlotMask = kMostLeaves * kWidth - 1;
  static constexpr u32 kMostSpills = kWidth;
  static constexpr int kRowLength = kWidth + 1;  // padded, so that columns too can be read without conflicts

  using Traversal = GroupTraversal<Real, Dim, kUnroll>;
  using Row = u32[kRowLength];

  struct Shared {
    union {
      typename Traversal::Shared traversal;
      Candidate<Real, Dim> queries[kWidth];  ///< Tagged with their rows in the sink.
    };
    /// A batch of `kNone`, which pads short queues, and then the lanes' queues. At the end, the lanes' lists.
    Row keys[greater(kBatch + kQueueLength, K + 1)];
    u32 leaves[kMostLeaves];
  };

  __device__ KITH_INLINE NearestGroups(const Arguments& search, Shared& shared, u32* spills)
      : task_(search.task),
        shared_(shared),
        traversal_(task_.tree, task_.queries, search.groups, shared.traversal),
        slots_(task_.tree, shared.leaves, excludedPoint(search)),
        limit_(task_.limits[traversal_.query()]),
        queueEnd_(queueStart()),
        spills_(spills) {
    // The first radius is infinite, but a group that lies well inside the box will not need to look across a face.
    const Bounds<Real>& box = traversal_.group().queryBox;
    traversal_.prepare(distanceSquared<false>(box.low, box.high, task_.tree.space.period, Dim) * (K > 32 ? 4 : 1));
#pragma unroll
    for (int i = 0; i < K; ++i) best_[i] = i < padding() ? 0 : kNone;
#pragma unroll
    for (int i = 0; i < kBatch; ++i) storeShared(queueStart() - (i + 1) * sizeof(Row), kNone);
    updateRadius();
  }

  __device__ KITH_INLINE TreeIndex excludedPoint(const Arguments& search) const {
    if (task_.excluded == nullptr) return kNone;
    const TreeIndex query = traversal_.query();
    return search.excluded != nullptr ? search.excluded[query] : traversal_.startLeaf() * kWidth + query % kWidth;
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
    return __uint_as_float(lesser(best_[K - 1] | kSlotMask, 0x7f7fffffU) + 1);
  }

  __device__ KITH_INLINE void updateRadius() { traversal_.setRadius(lesser(static_cast<Real>(tieBound()), limit_)); }
  __device__ KITH_INLINE u32 queueStart() const { return sharedAddress(&shared_.keys[kBatch][laneIndex()]); }

  /// False if most lanes have too many spills, as they do among coincident points.
  __device__ KITH_INLINE bool drain() {
    constexpr u32 kRow = sizeof(Row);
    u32 batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) batch[i] = loadShared(queueEnd_ - (i + 1) * kRow);
    queueEnd_ = greater(queueEnd_ - kBatch * kRow, queueStart());
    if (task_.excluded != nullptr) {
#pragma unroll
      for (u32& key : batch) key = slots_.isExcluded(key & kSlotMask) ? kNone : key;
    }
    keepLeast(best_, batch);
    updateRadius();
    return keepSpills(batch);
  }

  /// Spills lapse once the last of the list is no longer tied with them.
  __device__ KITH_INLINE u32 spillCount() const { return isTied(best_[K - 1], spilled_) ? spilled_ & kSlotMask : 0; }

  __device__ KITH_INLINE bool keepSpills(const u32 (&missed)[kBatch]) {
    u32 least = kNone;
#pragma unroll
    for (const u32 key : missed) least = lesser(least, key);
    const u32 lastTied = lesser(best_[K - 1] | kSlotMask, kNone - 1);
    if (!anyLane(least <= lastTied)) return true;

    u32 count = spillCount();
#pragma unroll
    for (const u32 key : missed) {
      if (key <= lastTied) spills_[count++] = key;
    }
    spilled_ = (best_[K - 1] & ~kSlotMask) | lesser(count, kMostSpills + 1);
    return countBits(ballot(count > kMostSpills)) <= kWidth / 2;
  }

  __device__ KITH_INLINE Entry<Real> entryOf(u32 key, const Point<Real>& query) const {
    return slots_.entryOf(key & kSlotMask, query);
  }

  /// Moves each list to shared memory. If `sorts`, a lane then puts each run of tied keys in exact order, by
  /// insertion. The spills go last, and each pushes one key off the end of the list.
  __device__ KITH_INLINE void sortTies(bool sorts) {
    const int lane = laneIndex();
    const u32 spills = sorts ? spillCount() : 0;
    __syncwarp();
    u32 tied[divideUp(K, 32)]{};  // bit i: with the key after
#pragma unroll
    for (int i = 0; i < K; ++i) {
      shared_.keys[i][lane] = best_[i];
      if (i + 1 < K ? isTied(best_[i], best_[i + 1]) : spills > 0) tied[i / 32] |= 1U << i % 32;
    }

    Entry<Real> run[K + 1];
    int runStart = 0;
    const auto insert = [&](u32 key, int at) {
      const Entry<Real> entry = entryOf(key, traversal_.group().query);
      Entry<Real>* place = run + (at - runStart);
      u32* keyPlace = &shared_.keys[at][lane];
#pragma unroll 1
      for (; place != run && entry < place[-1]; --place, keyPlace -= kRowLength) {
        *place = place[-1];
        *keyPlace = keyPlace[-kRowLength];
      }
      *place = entry;
      *keyPlace = key;
    };
    u32 carry = 0;
#pragma unroll
    for (int word = 0; word * 32 < K; ++word) {
      const u32 withNext = sorts ? tied[word] & ~lowBits(padding() - word * 32) : 0;
      const u32 withLast = withNext << 1 | carry;
      carry = withNext >> 31;
      for (u32 todo = (withNext | withLast) & lowBits(K); todo != 0; todo &= todo - 1) {
        const int at = word * 32 + lowestBit(todo);
        if ((withLast >> at % 32 & 1) == 0) runStart = at;
        insert(shared_.keys[at][lane], at);
      }
    }
    __syncwarp();
#pragma unroll 1
    for (u32 i = 0; i < spills; ++i) insert(spills_[i], K);
  }

  /// If only the k-th neighbour is wanted, each lane that `writes` fetches its own.
  __device__ KITH_INLINE void writeLast(bool writes) const {
    if (!writes) return;
    const u32 key = shared_.keys[K - 1][laneIndex()];
    const Entry<Real> entry = key != kNone ? entryOf(key, traversal_.group().query) : Entry<Real>::missing();
    task_.sink.write(task_.sink.row(traversal_.query()), entry.square, task_.sink.idOf(entry.index));
  }

  /// Writes the lists of some `lanes`. Adjacent lanes write adjacent neighbours. Several are fetched at once, to share
  /// the wait.
  template <bool MapsIds>
  __device__ KITH_INLINE void write(u32 lanes) {
    constexpr int kAtOnce = 4;
    const RowSink<Real>& sink = task_.sink;
#pragma unroll 1
    for (u32 first = 0; first < kWidth * K; first += kAtOnce * kWidth) {
      Entry<Real> entries[kAtOnce];
      u32 rows[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const u32 at = first + i * kWidth + laneIndex();
        const Candidate<Real, Dim> query = shared_.queries[at / K];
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
        if ((lanes >> at / K & 1) && column >= 0) {
          sink.write(u64{rows[i]} * sink.columns + column, entries[i].square, ids[i]);
        }
      }
    }
  }

  const NearestTask<Real>& task_;
  Shared& shared_;
  Traversal traversal_;
  Slots<Real, Dim> slots_;
  Real limit_;
  u32 queueEnd_;  ///< An address in shared memory.
  u32 best_[K];   ///< Ascending. Starts with `padding()` zeros.
  u32* spills_;
  u32 spilled_ = 0;  ///< The high bits of the spills, and then their number.
};

}  // namespace kith::gpu
