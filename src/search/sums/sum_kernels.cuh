// The GPU's kernels for sums over neighbours. They are compiled for each functor: with the library, by NVRTC, or in a
// user's own program.
#pragma once

#include "src/search/gpu/warp_team.cuh"
#include "src/search/groups/traversal.cuh"
#include "src/search/sums/sum_search.hpp"

namespace kith::gpu {

template <class Real>
struct SumLaunch {
  SumTask<Real> task;
  Groups groups;
  u32 items;   ///< How many the teams search, unless they follow the groups and take their retries.
  u32* taken;  ///< How many they have started.
};

/// Sums as a policy of the group traversal.
///
/// A candidate is a neighbour of only about one lane in ten, and a functor costs more than a distance. So each lane
/// puts the slots of its own neighbours in a queue in shared memory, and all lanes then take one from their queues at a
/// time.
template <class Functor, int Dim, bool PointsReach>
class SumGroups {
  using Real = typename Functor::Real;
  static constexpr int kTerms = Functor::kTerms;
  static constexpr int kBlocksIn3D = kTerms == 1 ? 28 : kTerms == 2 ? 24 : kTerms <= 4 ? 20 : kTerms <= 8 ? 16 : 8;

 public:
  using Arguments = SumLaunch<Real>;
  static constexpr int kThreads = kWidth;
  static constexpr int kResidentBlocks =
      blocksThatFit(sizeof(Real) == 4 && Dim <= 3 ? kBlocksIn3D : kBlocksIn3D / 2, 1);
  static constexpr int kMostLeaves = 256;

  __device__ KITH_INLINE static void run(const Arguments& launch) {
    __shared__ Shared shared;
    const SumTask<Real>& task = launch.task;
    Traversal traversal(task.tree, task.queries, launch.groups, shared.traversal, &task.pointLimits);
    SumGroups group(task, traversal, shared);
    traversal.prepare(group.reach_);
    traversal.setRadius(greater(group.reach_, Real{0}));
    const bool finished = (!PointsReach && !anyLane(group.reach_ >= 0)) || traversal.run(group);
    traversal.leaveForRetry(!finished);
    if (!finished || !traversal.isReal() || (task.adds && !group.hasDrained_)) return;
#pragma unroll
    for (int term = 0; term < kTerms; ++term) task.store(traversal.query(), term, group.totals_[term]);
  }

  __device__ KITH_INLINE void enter(u32 leaf, u32 number) { shared_.leaves[number] = leaf; }

  __device__ KITH_INLINE bool take(int count, bool more) {
    const u32 nearlyFull = sharedAddress(shared_.queues[kQueueLength - kUnroll + 1]);
    const u32 reachBits = leadingBits(traversal_.group().radius);
    const auto enqueue = [&](Real square, u32 tag) {
      if (PointsReach ? leadingBits(square) <= greater(tag, reachBits) : square <= reach_) {
        storeShared(queueEnd_, static_cast<Slot>(tag));
        queueEnd_ += sizeof(Row);
      }
    };
    for (int measured = 0;;) {
      bool full = false;
      measured = traversal_.measure(measured, count, enqueue, [&] { return full = anyLane(queueEnd_ >= nearlyFull); });
      if (!full && (more || !anyLane(queueEnd_ != queueStart()))) return true;
      traversal_.group().wraps ? drain<true>() : drain<false>();
    }
  }

 private:
  static constexpr int kUnroll = 4;
  static constexpr int kQueueLength = 40 + kUnroll;
  static constexpr u32 kBatch = 16;

  using Traversal = GroupTraversal<Real, Dim, kUnroll, PointsReach>;
  using Slot = unsigned short;
  using Row = Slot[kWidth];
  static_assert(kMostLeaves * kWidth <= Traversal::kSlotMask + 1);

  struct Shared {
    typename Traversal::Shared traversal;
    Row queues[kQueueLength];
    u32 leaves[kMostLeaves];
  };

  __device__ KITH_INLINE SumGroups(const SumTask<Real>& task, const Traversal& traversal, Shared& shared)
      : task_(task),
        traversal_(traversal),
        shared_(shared),
        limit_(task.limits[traversal.query()]),
        reach_(PointsReach ? task.reachOf(limit_) : limit_),
        queueEnd_(queueStart()) {}

  __device__ KITH_INLINE u32 queueStart() const { return sharedAddress(&shared_.queues[0][laneIndex()]); }

  template <bool Wrap>
  __device__ KITH_INLINE void drain() {
    hasDrained_ = true;
    const u32 length = (queueEnd_ - queueStart()) / sizeof(Row);
    const u32 steps = lesser(warpMax(length), kBatch);
#pragma unroll 1
    for (u32 step = 0; step < steps; ++step) {
      if (step < length) {
        queueEnd_ -= sizeof(Row);
        add<Wrap>(loadSharedShort(queueEnd_) & Traversal::kSlotMask);
      }
      __syncwarp();
    }
  }

  template <bool Wrap>
  __device__ KITH_INLINE void add(u32 slot) {
    const u32 leaf = shared_.leaves[slot / kWidth];
    const TreeIndex point = leaf * kWidth + slot % kWidth;
    const TreeIndex query = traversal_.query();
    const Point<Real> separation = separationOf<Wrap>(
        traversal_.group().query, task_.tree.points.at(leaf, slot % kWidth, Dim), task_.tree.space.period, Dim);
    const Real square = sumSquares(Dim, [&](int axis) { return separation[axis]; });
    if (PointsReach ? task_.counts(query, limit_, point, square, task_.pointLimits.ofPoint[point])
                    : task_.countsWithinLimit(query, limit_, point, square))
      addPair<Functor>(task_, query, {point, square}, separation, Dim, totals_);
  }

  const SumTask<Real>& task_;
  const Traversal& traversal_;
  Shared& shared_;
  Real limit_;
  Real reach_;
  u32 queueEnd_;  ///< An address in shared memory.
  bool hasDrained_ = false;
  ReproducibleSum<Real> totals_[kTerms];
};

/// One query's sums in the general search. Each lane sums the neighbours that it finds.
template <class Functor, class Real = typename Functor::Real>
class LaneTotals {
 public:
  __device__ KITH_INLINE LaneTotals(const SumTask<Real>& task, u8* /*scratch*/) : task_(task) {}

  __device__ KITH_INLINE void start(TreeIndex query, const Point<Real>& point) {
    query_ = query;
    from_ = point;
#pragma unroll
    for (Sum& total : totals_) total = {};
  }

  __device__ KITH_INLINE void add(SumHit<Real> hit) {
    const Space<Real>& space = task_.tree.space;
    const Point<Real> separation =
        separationOf<true>(from_, task_.tree.points(hit.point), space.period, space.dimensions);
    addPair<Functor>(task_, query_, hit, separation, space.dimensions, totals_);
  }

  __device__ KITH_INLINE void store(u32 row) const {
    const auto merged = [](Sum some, const Sum& others) {
      some.merge(others);
      return some;
    };
#pragma unroll
    for (int term = 0; term < Functor::kTerms; ++term) {
      const Sum total = reduceWarp(totals_[term], merged);
      if (laneIndex() == 0) task_.store(row, term, total);
    }
  }

 private:
  using Sum = ReproducibleSum<Real>;

  const SumTask<Real>& task_;
  TreeIndex query_ = 0;
  Point<Real> from_;
  Sum totals_[Functor::kTerms];
};

template <class Functor>
struct SumTeams {
  using Real = typename Functor::Real;
  using Arguments = SumLaunch<Real>;
  static constexpr int kThreads = kSumTeamThreads;
  static constexpr int kResidentBlocks = 2;

  __device__ KITH_INLINE static void run(const Arguments& launch) {
    WarpTeam<Real> team(launch.task.tree.space);
    SumSearch<WarpTeam<Real>, LaneTotals<Functor>> search(team, launch.task, nullptr);
    const u32 count = launch.groups.retryCount != nullptr ? *launch.groups.retryCount : launch.items;
    while (count > 0) {
      const u32 item = uniform(laneIndex() == 0 ? atomic::add(launch.taken, 1U) : 0);
      if (item >= count) break;
      search.answer(item, item + 1);
    }
  }
};

}  // namespace kith::gpu
