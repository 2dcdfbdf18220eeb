// The traversal that the tuned searches share. One warp searches for a *group* of 32 neighbouring queries, one in each
// lane. It takes leaves from the nearest outward, the prefilter picks the *candidates* from each, and all lanes measure
// all of those. A *policy* says what becomes of a candidate:
//
//   kMostLeaves                  the group gives up if more leaves than this have candidates
//   enter(leaf, number)          hears of each such leaf. A candidate's *slot* is 32 times that number, plus its lane
//   take(count, more) -> bool    goes through a tile of candidates with `measure`; false gives up
//
// It is bound by instruction issue. So fetching leaves early gains nothing, and neither does a test of a leaf's box
// before the prefilter.
#pragma once

#include "src/device/atomics.hpp"
#include "src/search/groups/outward_walk.cuh"
#include "src/search/groups/prefilter.cuh"
#include "src/search/tasks.hpp"

namespace kith::gpu {

/// Where each group starts, and the queries that the groups leave to the general search.
struct Groups {
  const u32* startLeaves;  ///< Null if the queries are the tree's own from `firstLeaf` on.
  u32 firstLeaf;
  u32* retryCount;
  Retry* retries;
};

/// `measure` takes `Unroll` candidates at a time.
///
/// If `PointsReach`, the points have limits too, and those that may reach a query are candidates as well. The slot that
/// `measure` gives is then in the bits of `kSlotMask`, and the whole is above the leading bits of its point's limit.
template <class Real, int Dim, int Unroll, bool PointsReach = false>
class GroupTraversal {
  static constexpr int kEnough = 16;  // candidates for a tile
  using Walk = OutwardWalk<Real, Dim, PointsReach>;

 public:
  static constexpr u32 kSlotMask = (1 << 13) - 1;

  struct Shared {
    Candidate<Real, Dim> tile[kEnough + kWidth + Unroll];
    typename Walk::Stack suspended;
  };

  __device__ KITH_INLINE GroupTraversal(const TreeView<Real>& tree, const PointsView<Real>& queries,
                                        const Groups& groups, Shared& shared, const PointLimits<Real>* limits = nullptr)
      : tree_(tree),
        limits_(limits),
        queries_(queries),
        groups_(groups),
        shared_(shared),
        query_(lesser(blockIdx.x * kWidth + laneIndex(), queries.count - 1)) {
    const bool own = groups.startLeaves == nullptr;
    startLeaf_ = uniform(own ? groups.firstLeaf + blockIdx.x : groups.startLeaves[blockIdx.x]);
    group_.query = queries.at(query_, Dim);
    group_.queryBox = own ? tree.levels[0].at(startLeaf_, Dim) : warpBounds<Dim>(group_.query);
  }

  /// Lanes past the last query repeat it, and are not `isReal`.
  __device__ KITH_INLINE TreeIndex query() const { return query_; }
  __device__ KITH_INLINE bool isReal() const { return blockIdx.x * kWidth + laneIndex() == query_; }
  __device__ KITH_INLINE const QueryGroup<Real>& group() const { return group_; }
  __device__ KITH_INLINE u32 startLeaf() const { return startLeaf_; }

  /// Comes before `setRadius`. Unless some lane's `expected` square reaches a face, the group never looks across one.
  __device__ KITH_INLINE void prepare(Real expected) {
    const Real clearance = clearanceSquared(group_.queryBox, tree_.space, Dim);
    if constexpr (PointsReach) {
      expected = greater(expected, 4 * limits_->ofNode[0][startLeaf_]);
      clearance_ = uniform(leadingBits(clearance));
    }
    wrapsFrom_ = uniform(anyLane(expected >= clearance) ? leadingBits(clearance) : kNone);
    prefilter_ = {queries_.block(blockIdx.x), group_.query, group_.queryBox, tree_.space, wrapsFrom_ != kNone};
  }

  /// Whether this lane's radius has ended up across a face that the group did not look across.
  __device__ KITH_INLINE bool missedFace() const {
    const Real clearance = clearanceSquared({group_.query, group_.query}, tree_.space, Dim);
    return wrapsFrom_ == kNone && group_.radius >= clearance && clearance < infinity<Real>();
  }

  /// Sets each lane's squared radius. It may only shrink.
  __device__ KITH_INLINE void setRadius(Real radius) {
    group_.radius = radius;
    group_.reach = warpMax(leadingBits(radius) | group_.kReachSlack);
    group_.wraps = group_.reach >= wrapsFrom_;
    prefilter_.setRadius(radius);
  }

  /// False if it gives up.
  template <class Policy>
  __device__ KITH_INLINE bool run(Policy& policy) {
    Walk walk(tree_, group_, shared_.suspended, startLeaf_, limits_);
    u32 leaves = 0;
    for (bool more = true; more;) {
      int count = 0;
      __syncwarp();
      do {
        const u32 leaf = walk.next();
        more = leaf != kNone;
        if (!more) break;
        const u32 passed = PointsReach ? filterWithLimits(leaf) : filter(leaf, group_.reach, group_.wraps);
        // The prefilter is too coarse for queries that lie far apart.
        if (passed == 0 || (passed == kAllLanes && !walk.isReached(0, leaf))) continue;
        if (leaves == Policy::kMostLeaves) return false;
        count += addToTile(leaf, passed, leaves, count);
        policy.enter(leaf, leaves++);
      } while (count < kEnough);
      if (laneIndex() < Unroll) shared_.tile[count + laneIndex()].at[0] = notANumber<Real>();  // never near
      if (PointsReach && laneIndex() < Unroll) shared_.tile[count + laneIndex()].at[Dim] = 0;
      __syncwarp();
      if (!policy.take(count, more)) return false;
    }
    return true;
  }

  /// Calls `body(square, slot)` for the tile's candidates from `first` on, until `enough()`. Returns where it stopped.
  /// Some squares past the last candidate are NaN.
  template <class Body, class Enough>
  __device__ KITH_INLINE int measure(int first, int count, Body body, Enough enough) const {
    if (first >= count) return first;
    return group_.wraps ? measure<true>(first, count, body, enough) : measure<false>(first, count, body, enough);
  }

  template <class Body>
  __device__ KITH_INLINE void measure(int count, Body body) const {
    measure(0, count, body, [] { return false; });
  }

  /// Leaves the queries of the lanes that say so to the general search.
  __device__ KITH_INLINE void leaveForRetry(bool retries, float guess = 0) const {
    const u32 retrying = ballot(retries && isReal());
    if (retrying == 0) return;
    const u32 first = uniform(laneIndex() == 0 ? atomic::add<u32>(groups_.retryCount, countBits(retrying)) : 0);
    if (retrying >> laneIndex() & 1) groups_.retries[first + countBits(retrying & lanesBelow())] = {query_, guess};
  }

 private:
  __device__ KITH_INLINE u32 filter(u32 leaf, u32 reach, bool wraps) const {
    if (!prefilter_.isUsable(reach)) return kAllLanes;
    const Real* const block = tree_.points.coordinates + u64{leaf} * (Dim * kWidth);
    return wraps ? prefilter_.template filter<true>(block) : prefilter_.template filter<false>(block);
  }

  /// Widens each lane's radius to the largest limit in the leaf. Once that has reached across a face, all later
  /// candidates are measured across faces too.
  __device__ KITH_INLINE u32 filterWithLimits(u32 leaf) {
    const Real radius = greater(group_.radius, limits_->ofNode[0][leaf]);
    const u32 reach = warpMax(leadingBits(radius) | group_.kReachSlack);
    const bool wraps = reach >= clearance_;
    group_.wraps |= wraps;
    if (wraps && wrapsFrom_ == kNone) return kAllLanes;
    prefilter_.setRadius(radius);
    return filter(leaf, reach, wraps);
  }

  /// Puts the leaf's points that have `passed` in the tile, after `count` others, and returns how many they are.
  __device__ KITH_INLINE int addToTile(u32 leaf, u32 passed, u32 number, int count) {
    passed &= __funnelshift_lc(kAllLanes, 0, tree_.points.count - leaf * kWidth);
    const u32 upToMine = passed << (kWidth - 1 - laneIndex());
    u32 tag = number * kWidth + laneIndex();
    if constexpr (PointsReach) tag += (leadingBits(limits_->ofPoint[leaf * kWidth + laneIndex()]) | kSlotMask) + 1;
    const Candidate<Real, Dim> candidate{tree_.points.at(leaf, laneIndex(), Dim), tag};
    if (static_cast<int>(upToMine) < 0) shared_.tile[count + countBits(upToMine) - 1] = candidate;
    return countBits(passed);
  }

  template <bool Wrap, class Body, class Enough>
  __device__ KITH_INLINE int measure(int first, int count, Body body, Enough enough) const {
    do {
      Candidate<Real, Dim> candidates[Unroll];
#pragma unroll
      for (int i = 0; i < Unroll; ++i) candidates[i] = shared_.tile[first + i];
#pragma unroll
      for (const Candidate<Real, Dim>& candidate : candidates) {
        body(distanceSquared<Wrap>(candidate.point(), group_.query, tree_.space.period, Dim), candidate.tag());
      }
      first += Unroll;
    } while (!enough() && first < count);
    return first;
  }

  const TreeView<Real>& tree_;
  const PointLimits<Real>* limits_;
  const PointsView<Real>& queries_;
  const Groups& groups_;
  Shared& shared_;
  TreeIndex query_;
  u32 startLeaf_;
  QueryGroup<Real> group_;
  Prefilter<Real, Dim> prefilter_;
  u32 wrapsFrom_;  ///< The reach at which the search must look across a face.
  u32 clearance_;  ///< The same, even if it did not expect to. Set only if `PointsReach`.
};

}  // namespace kith::gpu
