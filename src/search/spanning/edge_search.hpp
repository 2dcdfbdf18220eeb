#pragma once

#include "src/device/atomics.hpp"
#include "src/search/bound_lanes.hpp"
#include "src/search/spanning/edge_task.hpp"
#include "src/search/walk.hpp"

namespace kith::KITH_BACKEND {

/// One step of Boruvka's method. A team takes a leaf of queries, which walk the tree together, nearest nodes first.
/// They enter no node that lies wholly in their own component, so a leaf deep inside one costs a single descent.
template <class Team, class Real = typename Team::Value>
class EdgeSearch {
 public:
  using Task = EdgeTask<Real>;

  static i64 scratchBytes(const Task& /*task*/) { return sizeof(Best); }

  KITH_DEVICE EdgeSearch(Team& team, const Task& task, u8* scratch)
      : team_(team), task_(task), probe_{team, task.tree}, best_(*reinterpret_cast<Best*>(scratch)) {}

  /// Answers the leaves that start among the queries from `begin` to `end`.
  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    for (leaf_ = divideUp(begin, kWidth); leaf_ < divideUp(end, kWidth); ++leaf_) {
      const u32 searched = start();
      if (searched == 0) continue;
      unfinished_ = searched;
      if (isOwn() && task_.components.ofNode[0][leaf_] == kNone) {
        reaching_ = group_ = searched;
        team_.setQuery(task_.tree.levels[0].at(leaf_, task_.queries.dimensions), widestBound(searched));
        scan(leaf_);
      }
      for (; unfinished_ != 0; unfinished_ &= ~group_) {
        formGroup();
        walk(*this, task_.tree.height - 1);
      }
      store(searched);
    }
  }

  KITH_DEVICE void finish() {}

  KITH_DEVICE KITH_INLINE u32 open(int level, u32 first) {
    Lanes& gaps = gaps_[level];
    team_.boxGaps(probe_.lows(level, first), probe_.highs(level, first), gaps);
    if (hasFloors()) team_.raiseEach(gaps, task_.floors.ofNode[level] + first);
    u32 near = team_.atMost(gaps, limit_) & presentLanes(task_.tree.levels[level].count, first);
    if (near != 0 && common_ != kNone) near &= ~team_.equalTo(task_.components.ofNode[level] + first, common_);
    return near;
  }

  KITH_DEVICE KITH_INLINE int choose(int level, u32 first, u32& todo) {
    todo &= team_.atMost(gaps_[level], limit_);
    if (todo == 0) return -1;
    const LocalIndex* const smallest = task_.tree.levels[level].smallest + first;
    const u32 nearest = todo & team_.atMost(gaps_[level], team_.minimum(gaps_[level], todo));
    const int lane = team_.leastIndex(smallest, nearest);
    todo &= ~(1U << lane);
    const u32 node = first + lane;
    if (level == 0 && isOwn() && node == leaf_) return -1;

    Lanes gaps;
    const Real* const mine = task_.queries.block(leaf_);
    team_.gapsFrom(probe_.lows(level, first) + lane, probe_.highs(level, first) + lane, mine, mine, gaps);
    team_.raiseEach(gaps, queryFloors());
    if (hasFloors()) team_.raise(gaps, task_.floors.ofNode[level][node]);
    reaching_ = team_.atMostEach(gaps, best_.squares) & group_;
    if (reaching_ == 0) return -1;
    reaching_ &= ~team_.equalTo(queryComponents(), task_.components.ofNode[level][node]);
    // Skipping the nodes that would lose every tie is what keeps coincident points from meeting all the others.
    const LocalIndex index = smallest[lane];
    reaching_ = team_.filter(reaching_, gaps, [&](int query, Real gap) { return best_.losesTo(query, gap, index); });
    return reaching_ != 0 ? lane : -1;
  }

  KITH_DEVICE KITH_INLINE void scan(u32 leaf) {
    const u32 first = leaf * kWidth;
    const LocalIndex* const indices = task_.tree.points.localIndices + first;
    bool improved = false;
    while (reaching_ != 0) {
      const int query = takeLowest(reaching_);
      Lanes squares;
      team_.squaresFrom(task_.queries.block(leaf_) + query, task_.tree.points.block(leaf), squares);
      if (hasFloors()) {
        team_.raiseEach(squares, task_.floors.ofPoint + first);
        team_.raise(squares, queryFloors()[query]);
      }
      u32 near = team_.atMost(squares, best_.squares[query]) & presentLanes(task_.tree.points.count, first);
      if (near != 0) near &= ~team_.equalTo(task_.components.ofPoint + first, queryComponents()[query]);
      if (near == 0) continue;

      const Real least = team_.minimum(squares, near);
      const int lane = team_.leastIndex(indices, near & team_.atMost(squares, least));
      const u32 kin = team_.equalTo(queryComponents(), queryComponents()[query]) & unfinished_;
      team_.forLanes(kin, squares, [&](int other, Real /*square*/) {
        const LocalIndex index = other == query ? indices[lane] : kNoPoint;
        if (best_.losesTo(other, least, index)) best_.set(other, least, index, other == query ? first + lane : kNone);
      });
      team_.sync();
      improved = true;
    }
    if (improved) limit_ = widestBound(group_);
  }

 private:
  using Lanes = typename Team::Lanes;

  /// Queries walk together only if their bounds are within this factor, so that an outlier gets an order of its own.
  static constexpr Real kWidestSpread = 64;

  /// For each query of the leaf, its best edge so far, or else its bound with no target.
  struct Best {
    Real squares[kWidth];
    LocalIndex indices[kWidth];
    TreeIndex targets[kWidth];

    KITH_DEVICE KITH_INLINE bool losesTo(int query, Real square, LocalIndex index) const {
      return square < squares[query] || (square == squares[query] && index < indices[query]);
    }

    KITH_DEVICE KITH_INLINE void set(u32 query, Real square, LocalIndex index, TreeIndex target) {
      squares[query] = square;
      indices[query] = index;
      targets[query] = target;
    }
  };

  KITH_DEVICE KITH_INLINE bool isOwn() const { return task_.bounds != nullptr; }
  KITH_DEVICE KITH_INLINE bool hasFloors() const { return task_.floors.ofPoint != nullptr; }
  KITH_DEVICE KITH_INLINE const u32* queryComponents() const { return task_.queryComponents + u64{leaf_} * kWidth; }
  KITH_DEVICE KITH_INLINE const Real* queryFloors() const { return task_.squares + u64{leaf_} * kWidth; }

  KITH_DEVICE KITH_INLINE Real widestBound(u32 queries) const {
    Lanes bounds;
    team_.load(best_.squares, bounds);
    return team_.maximum(bounds, queries);
  }

  /// Sets each query's bound, and returns those that may have an unknown edge within it.
  KITH_DEVICE KITH_INLINE u32 start() {
    team_.each(kWidth, [&](u32 lane) {
      const u32 query = lesser(leaf_ * kWidth + lane, task_.queries.count - 1);
      const Real bound =
          isOwn() ? bitCast<Real>(atomic::load(task_.bounds + task_.queryComponents[query])) : task_.limits[query];
      const bool isOpen = (task_.targets[query] == kNone) & (task_.squares[query] <= bound);
      best_.set(lane, isOpen ? bound : -1, kNoPoint, kNone);
    });
    Lanes bounds;
    team_.load(best_.squares, bounds);
    return ~team_.below(bounds, 0) & presentLanes(task_.queries.count, leaf_ * kWidth);
  }

  /// Takes the unfinished queries with the widest bounds for the next walk.
  KITH_DEVICE KITH_INLINE void formGroup() {
    Lanes bounds;
    team_.load(best_.squares, bounds);
    limit_ = team_.maximum(bounds, unfinished_);
    group_ = unfinished_ & ~team_.below(bounds, limit_ / kWidestSpread);
    common_ = queryComponents()[lowestBit(group_)];
    if ((group_ & ~team_.equalTo(queryComponents(), common_)) != 0) common_ = kNone;
    team_.setQuery(boundLanes(team_, task_.queries, leaf_, group_), limit_);
  }

  KITH_DEVICE KITH_INLINE void store(u32 searched) {
    team_.sync();
    team_.each(kWidth, [&](u32 lane) {
      if ((searched >> lane & 1) == 0) return;
      const u32 query = leaf_ * kWidth + lane;
      const Real square = best_.squares[lane];
      task_.squares[query] = greater(task_.squares[query], square);
      task_.targets[query] = best_.targets[lane];
      if (isOwn() && best_.targets[lane] != kNone) {
        atomic::lower(task_.bounds + task_.queryComponents[query], bitCast<SquareBits<Real>>(square));
      }
    });
  }

  Team& team_;
  const Task& task_;
  Probe<Team> probe_;
  Best& best_;

  u32 leaf_ = 0;
  u32 unfinished_ = 0;  ///< The queries of the leaf that have yet to finish a walk,
  u32 group_ = 0;       ///< those of them that are in this walk,
  u32 reaching_ = 0;    ///< and those that reach the node that was chosen last.
  u32 common_ = kNone;  ///< The component of the whole group, if it has just one.
  Real limit_ = 0;      ///< The group's widest bound.
  Lanes gaps_[kMaxLevels];
};

}  // namespace kith::KITH_BACKEND
