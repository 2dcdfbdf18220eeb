#pragma once

#include "src/search/bound_lanes.hpp"
#include "src/search/range/tally_task.hpp"
#include "src/search/walk.hpp"

namespace kith::KITH_BACKEND {

/// A team takes a leaf of queries, which walk the tree together. Each drops out once it has found enough, so in dense
/// regions no query looks beyond its own leaf.
template <class Team, class Real = typename Team::Value>
class TallySearch {
 public:
  using Task = TallyTask<Real>;

  static i64 scratchBytes(const Task& /*task*/) { return kWidth * sizeof(u32); }

  KITH_DEVICE TallySearch(Team& team, const Task& task, u8* scratch)
      : team_(team), task_(task), probe_{team, task.tree}, counts_(reinterpret_cast<u32*>(scratch)) {}

  /// Answers the leaves that start among the queries from `begin` to `end`. Each lane touches only its own count.
  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    for (leaf_ = divideUp(begin, kWidth); leaf_ < divideUp(end, kWidth); ++leaf_) {
      const u32 first = leaf_ * kWidth;
      reaching_ = unfinished_ = presentLanes(task_.queries.count, first);
      team_.each(kWidth, [&](u32 lane) { counts_[lane] = 0; });
      team_.setQuery(boundLanes(team_, task_.queries, leaf_, unfinished_), task_.limit);
      if (isOwn()) scan(leaf_);
      if (unfinished_ != 0) walk(*this, task_.tree.height - 1);
      team_.each(lesser<u32>(task_.queries.count - first, kWidth),
                 [&](u32 lane) { task_.counts[first + lane] = lesser(counts_[lane], task_.enough); });
    }
  }

  KITH_DEVICE void finish() {}

  KITH_DEVICE KITH_INLINE u32 open(int level, u32 first) {
    Lanes gaps;
    team_.boxGaps(probe_.lows(level, first), probe_.highs(level, first), gaps);
    return team_.atMost(gaps, task_.limit) & presentLanes(task_.tree.levels[level].count, first);
  }

  KITH_DEVICE KITH_INLINE int choose(int level, u32 first, u32& todo) {
    const int lane = takeLowest(todo);
    if (unfinished_ == 0) todo = 0;
    if (level == 0 && isOwn() && first + lane == leaf_) return -1;
    Lanes gaps;
    const Real* const mine = task_.queries.block(leaf_);
    team_.gapsFrom(probe_.lows(level, first) + lane, probe_.highs(level, first) + lane, mine, mine, gaps);
    reaching_ = team_.atMost(gaps, task_.limit) & unfinished_;
    return reaching_ != 0 ? lane : -1;
  }

  KITH_DEVICE KITH_INLINE void scan(u32 leaf) {
    const u32 present = presentLanes(task_.tree.points.count, leaf * kWidth);
    Lanes squares;
    u32 queries = reaching_;
    do {
      const int query = takeLowest(queries);
      team_.squaresFrom(task_.queries.block(leaf_) + query, task_.tree.points.block(leaf), squares);
      const int found = countBits(team_.atMost(squares, task_.limit) & present);
      team_.once(query, [&] { counts_[query] += found; });
    } while (queries != 0);
    const auto hasEnough = [&](int query, Real /*square*/) { return counts_[query] >= task_.enough; };
    unfinished_ &= ~team_.filter(reaching_, squares, hasEnough);
  }

 private:
  using Lanes = typename Team::Lanes;

  KITH_DEVICE KITH_INLINE bool isOwn() const { return task_.queries.coordinates == task_.tree.points.coordinates; }

  Team& team_;
  const Task& task_;
  Probe<Team> probe_;
  u32* counts_;
  u32 leaf_ = 0;
  u32 unfinished_ = 0;  ///< The queries of the leaf that have not found enough,
  u32 reaching_ = 0;    ///< and those of them that reach the node that was chosen last.
};

}  // namespace kith::KITH_BACKEND
