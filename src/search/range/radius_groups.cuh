// Searches within a fixed radius, as policies of the group traversal.
#pragma once

#include "src/search/groups/slots.cuh"
#include "src/search/groups/traversal.cuh"

namespace kith::gpu {

template <class Real, int Dim>
using RadiusTraversal = GroupTraversal<Real, Dim, 4>;

/// Sets a traversal up for each lane's `limit`. False if all are negative, so that there is nothing to find.
template <class Real, int Dim>
__device__ KITH_INLINE bool fixRadius(RadiusTraversal<Real, Dim>& traversal, Real limit) {
  traversal.prepare(limit);
  traversal.setRadius(limit > 0 ? limit : 0);
  return anyLane(limit >= 0);
}

template <class Real>
struct CountGroupSearch {
  CountTask<Real> task;
  Groups groups;
};

/// Counts one point at a time. Large radii are left to the general search, which counts whole nodes.
template <class Real, int Dim>
class CountGroups {
 public:
  using Arguments = CountGroupSearch<Real>;
  static constexpr int kThreads = kWidth;
  static constexpr int kResidentBlocks = blocksThatFit(sizeof(Real) == 4 && Dim <= 3 ? 32 : 16, 1);
  static constexpr int kMostLeaves = 1024;

  __device__ KITH_INLINE static void run(const Arguments& search) {
    __shared__ typename RadiusTraversal<Real, Dim>::Shared shared;
    const CountTask<Real>& task = search.task;
    RadiusTraversal<Real, Dim> traversal(task.tree, task.queries, search.groups, shared);
    const LocalIndex index = task.queries.localIndices[traversal.query()];
    CountGroups group(traversal, task.limits[index]);
    const bool finished =
        !fixRadius(traversal, group.limit_) || (!group.coversParent(task.tree) && traversal.run(group));
    traversal.leaveForRetry(!finished);
    if (finished && traversal.isReal()) task.counts[index] = group.count_;
  }

  __device__ KITH_INLINE void enter(u32 /*leaf*/, u32 /*number*/) {}

  __device__ KITH_INLINE bool take(int count, bool /*more*/) {
    traversal_.measure(count, [&](Real square, u32 /*slot*/) {
      if (square <= limit_) ++count_;
    });
    return true;
  }

 private:
  __device__ KITH_INLINE CountGroups(const RadiusTraversal<Real, Dim>& traversal, Real limit)
      : traversal_(traversal), limit_(limit) {}

  /// Whether some query's radius holds the whole node above the first leaf.
  __device__ KITH_INLINE bool coversParent(const TreeView<Real>& tree) const {
    if (tree.height == 1) return false;
    const Bounds<Real> parent = tree.levels[1].at(traversal_.startLeaf() / kWidth, Dim);
    return anyLane(spanBetween<Dim>(traversal_.group().query, parent, tree.space) <= limit_);
  }

  const RadiusTraversal<Real, Dim>& traversal_;
  Real limit_;
  u32 count_ = 0;
};

template <class Real>
struct ListGroupSearch {
  ListTask<Real> task;
  Groups groups;
  u32 longest;  ///< Longer lists are left to the general search, which is as quick for them.
};

/// Each lane keeps the slots of its list in shared memory. Then all lanes write one list at a time, so that each
/// reaches memory in one piece.
template <class Real, int Dim>
class ListGroups {
  using Slot = unsigned short;
  using Row = Slot[kWidth + 2];  // padded, so that columns too can be read without conflicts

 public:
  using Arguments = ListGroupSearch<Real>;
  static constexpr int kThreads = kWidth;
  static constexpr int kResidentBlocks = blocksThatFit(sizeof(Real) == 4 && Dim <= 3 ? 28 : 16, 1);
  static constexpr int kMostLeaves = 256;
  static constexpr u32 kLongest = 128;

  __host__ __device__ static constexpr u32 sharedBytes(u32 longest) { return longest * sizeof(Row); }

  __device__ KITH_INLINE static void run(const Arguments& search) {
    __shared__ Shared shared;
    extern __shared__ uint4 sharedLists[];
    const ListTask<Real>& task = search.task;
    RadiusTraversal<Real, Dim> traversal(task.tree, task.queries, search.groups, shared.traversal);
    const LocalIndex index = task.queries.localIndices[traversal.query()];
    const i64 start = task.offsets[index];
    const Real limit = task.limits[index];
    const auto length = static_cast<u32>(limit >= 0 && traversal.isReal() ? task.offsets[index + 1] - start : 0);
    const bool takesPart = length > 0 && length <= search.longest;
    ListGroups group(task, traversal, shared, reinterpret_cast<Row*>(sharedLists), takesPart ? limit : -1,
                     task.excluded != nullptr ? task.excluded[index] : kNone);
    const bool finished = !fixRadius(traversal, group.limit_) || traversal.run(group);
    traversal.leaveForRetry(length > (finished ? search.longest : 0));
    if (!finished) return;

    __syncwarp();
    shared.rows.queries[laneIndex()] = {traversal.group().query, length};
    shared.rows.starts[laneIndex()] = start;
    __syncwarp();
    for (u32 todo = ballot(takesPart); todo != 0; todo &= todo - 1) {
      task.sorts ? group.sortAndWrite(lowestBit(todo)) : group.write(lowestBit(todo));
    }
  }

  __device__ KITH_INLINE void enter(u32 leaf, u32 number) { slots_.enter(leaf, number); }

  /// The lengths are known, so no list can overflow.
  __device__ KITH_INLINE bool take(int count, bool /*more*/) {
    traversal_.measure(count, [&](Real square, u32 slot) {
      if (square <= limit_ && !slots_.isExcluded(slot)) {
        storeShared(listEnd_, static_cast<Slot>(slot));
        listEnd_ += sizeof(Row);
      }
    });
    return true;
  }

 private:
  /// A list is sorted by counting the entries before each, so many at a time. That many `missing` ones follow it.
  static constexpr int kRankedAtOnce = 4;

  struct Rows {
    Candidate<Real, Dim> queries[kWidth];  ///< Tagged with the lengths of their lists.
    i64 starts[kWidth];
    Entry<Real> entries[kLongest + kRankedAtOnce];
  };

  struct Shared {
    union {
      typename RadiusTraversal<Real, Dim>::Shared traversal;
      Rows rows;
    };
    u32 leaves[kMostLeaves];
  };

  __device__ KITH_INLINE ListGroups(const ListTask<Real>& task, const RadiusTraversal<Real, Dim>& traversal,
                                    Shared& shared, Row* lists, Real limit, TreeIndex excluded)
      : sink_(task.sink),
        traversal_(traversal),
        rows_(shared.rows),
        lists_(lists),
        slots_(task.tree, shared.leaves, excluded),
        limit_(limit),
        listEnd_(sharedAddress(&lists[0][laneIndex()])) {}

  /// Two entries are fetched at once, to share the wait.
  __device__ KITH_INLINE void write(int owner) const {
    const Candidate<Real, Dim> query = rows_.queries[owner];
    const u32 length = query.tag();
    const i64 start = rows_.starts[owner];
    for (u32 at = laneIndex(); at < length; at += 2 * kWidth) {
      const u32 next = at + kWidth < length ? at + kWidth : at;
      if (sink_.distances == nullptr) {
        const i64 ids[]{sink_.ids(slots_.indexOf(lists_[at][owner])), sink_.ids(slots_.indexOf(lists_[next][owner]))};
        sink_.setIndex(start + at, ids[0]);
        if (next != at) sink_.setIndex(start + next, ids[1]);
      } else {
        const Entry<Real> first = slots_.entryOf(lists_[at][owner], query.point());
        const Entry<Real> second = slots_.entryOf(lists_[next][owner], query.point());
        sink_.write(start + at, first.square, sink_.ids(first.index));
        if (next != at) sink_.write(start + next, second.square, sink_.ids(second.index));
      }
    }
  }

  __device__ KITH_INLINE static int countBefore(const Entry<Real>* entries, const Entry<Real>& entry) {
    int before = 0;
#pragma unroll
    for (int i = 0; i < kRankedAtOnce; ++i) {
      const Entry<Real> other = entries[i];
      if (other < entry) ++before;
    }
    return before;
  }

  __device__ KITH_INLINE void sortAndWrite(int owner) const {
    const Candidate<Real, Dim> query = rows_.queries[owner];
    const u32 length = query.tag();
    __syncwarp();
    for (u32 at = laneIndex(); at < length + kRankedAtOnce; at += kWidth) {
      rows_.entries[at] = at < length ? slots_.entryOf(lists_[at][owner], query.point()) : Entry<Real>::missing();
    }
    __syncwarp();
    for (u32 at = laneIndex(); at < length; at += kWidth) {
      const Entry<Real> entry = rows_.entries[at];
      u32 place = 0;
#pragma unroll 2
      for (u32 next = 0; next < length; next += kRankedAtOnce) place += countBefore(rows_.entries + next, entry);
      sink_.write(rows_.starts[owner] + place, entry.square, sink_.ids(entry.index));
    }
  }

  const RowSink<Real>& sink_;
  const RadiusTraversal<Real, Dim>& traversal_;
  Rows& rows_;
  const Row* lists_;
  Slots<Real, Dim> slots_;
  Real limit_;
  u32 listEnd_;  ///< An address in shared memory.
};

}  // namespace kith::gpu
