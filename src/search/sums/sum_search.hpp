// Sums over neighbours by the general search. One team searches for one query, or one piece of a query, at a time.
#pragma once

#include "src/device/atomics.hpp"
#include "src/search/sums/sum_task.hpp"
#include "src/search/walk.hpp"

namespace kith::KITH_BACKEND {

/// `Totals` holds one query's sums. It has `start(query, point)`, `add(hit)`, and `store(row)`, which ends the query.
template <class Team, class Totals, class Real = typename Team::Value>
class SumSearch {
 public:
  using Task = SumTask<Real>;

  KITH_HOST_DEVICE static i64 scratchBytes(const Task& task) { return Totals::scratchBytes(task); }

  KITH_DEVICE SumSearch(Team& team, const Task& task, u8* scratch)
      : team_(team), task_(task), probe_{team, task.tree}, totals_(task, scratch) {
    const int top = task.tree.height - 1;
    for (u32 node = 0; pointsReach() && node < task.tree.levels[top].count; ++node) {
      largestPointLimit_ = greater(largestPointLimit_, task.pointLimits.ofNode[top][node]);
    }
  }

  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    for (u32 item = begin; item < end; ++item) {
      const u32 listed = task_.pieces > 0 ? item / task_.pieces : item;
      piece_ = item - listed * task_.pieces;
      query_ = task_.retries != nullptr ? task_.retries[listed].query : listed;
      limit_ = task_.limits[query_];
      leaves_ = 0;
      const Point<Real> point = task_.queries(query_);
      const Real farthest = greater(task_.reachOf(limit_), largestPointLimit_);
      totals_.start(query_, point);
      team_.setQuery({point, point}, farthest);
      if (farthest >= 0) walk(*this, task_.tree.height - 1);
      if (isDeferred()) {
        team_.once(0, [&] { task_.deferred[atomic::add(task_.deferredCount, 1U)] = {query_, 0}; });
      } else {
        totals_.store(task_.pieces > 0 ? item : query_);
      }
    }
  }

  KITH_DEVICE void finish() {}

  KITH_DEVICE KITH_INLINE u32 open(int level, u32 first) {
    // The pieces of a query take turns at the parents of leaves.
    if (level == 0 && task_.pieces > 0 && first / kWidth % task_.pieces != piece_) return 0;
    Lanes gaps;
    const u32 near = probe_.nodesWithin(level, first, task_.reachOf(limit_), gaps);
    if (pointsReach()) {
      const u32 reaching = team_.atMostEach(gaps, task_.pointLimits.ofNode[level] + first);
      return near | (reaching & presentLanes(task_.tree.levels[level].count, first));
    }
    if (task_.endIds == nullptr) return near;
    // Among many coincident points, nearly all nodes would lose every tie.
    u32 losing = 0;
    for (u32 tied = near & ~team_.below(gaps, limit_); tied != 0;) {
      const int lane = takeLowest(tied);
      if (task_.ids(task_.tree.levels[level].smallest[first + lane]) >= task_.endIds[query_]) losing |= 1U << lane;
    }
    return near & ~losing;
  }

  KITH_DEVICE KITH_INLINE int choose(int /*level*/, u32 /*first*/, u32& todo) {
    if (!isDeferred()) return takeLowest(todo);
    todo = 0;
    return -1;
  }

  KITH_DEVICE KITH_INLINE void scan(u32 leaf) {
    ++leaves_;
    Lanes squares;
    const u32 first = leaf * kWidth;
    u32 near = probe_.pointsWithin(leaf, task_.reachOf(limit_), squares);
    if (pointsReach()) {
      near |=
          team_.atMostEach(squares, task_.pointLimits.ofPoint + first) & presentLanes(task_.tree.points.count, first);
    }
    team_.forLanes(near, squares, [&](int lane, Real square) {
      if (task_.counts(query_, limit_, first + lane, square)) totals_.add({first + lane, square});
    });
  }

 private:
  using Lanes = typename Team::Lanes;
  static constexpr u32 kMostLeaves = 1024;  // for one team

  KITH_DEVICE KITH_INLINE bool pointsReach() const { return task_.pointLimits.ofPoint != nullptr; }
  KITH_DEVICE KITH_INLINE bool isDeferred() const { return leaves_ > kMostLeaves && task_.pieces == 0; }

  Team& team_;
  const Task& task_;
  Probe<Team> probe_;
  Totals totals_;
  Real largestPointLimit_ = -1;

  TreeIndex query_ = 0;
  u32 piece_ = 0;
  Real limit_ = 0;
  u32 leaves_ = 0;
};

}  // namespace kith::KITH_BACKEND
