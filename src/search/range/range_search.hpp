// Searches within a fixed radius. One team searches for one query at a time.
#pragma once

#include "src/search/range/tally_task.hpp"
#include "src/search/walk.hpp"

namespace kith::KITH_BACKEND {

template <class Team, class Real = typename Team::Value>
class ListSearch {
 public:
  using Task = ListTask<Real>;

  static i64 scratchBytes(const Task& /*task*/) { return 0; }

  KITH_DEVICE ListSearch(Team& team, const Task& task, u8* /*scratch*/)
      : team_(team), task_(task), probe_{team, task.tree} {}

  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    for (u32 query = begin; query < end; ++query) {
      const LocalIndex index = task_.queries.localIndices[query];
      const Point<Real> point = task_.queries(query);
      const i64 start = next_ = task_.offsets[index];
      limit_ = task_.limits[index];
      excluded_ = task_.excluded != nullptr ? task_.excluded[index] : kNoPoint;
      team_.setQuery({point, point}, limit_);
      walk(*this, task_.tree.height - 1);
      team_.sort(task_.squares + start, task_.indices + start, next_ - start);
    }
  }

  KITH_DEVICE void finish() {}

  KITH_DEVICE KITH_INLINE u32 open(int level, u32 first) {
    typename Team::Lanes gaps;
    return probe_.nodesWithin(level, first, limit_, gaps);
  }

  KITH_DEVICE KITH_INLINE int choose(int /*level*/, u32 /*first*/, u32& todo) { return takeLowest(todo); }

  KITH_DEVICE KITH_INLINE void scan(u32 leaf) {
    typename Team::Lanes squares;
    const LocalIndex* const indices = task_.tree.points.localIndices + u64{leaf} * kWidth;
    const u32 near = probe_.pointsWithin(leaf, limit_, squares) & ~team_.equalTo(indices, excluded_);
    team_.forLanes(near, squares, [&](int lane, Real square) {
      const i64 at = next_ + countBits(near & lowBits(lane));
      task_.squares[at] = square;
      task_.indices[at] = indices[lane];
    });
    next_ += countBits(near);
  }

 private:
  Team& team_;
  const Task& task_;
  Probe<Team> probe_;
  Real limit_ = 0;
  LocalIndex excluded_ = kNoPoint;
  i64 next_ = 0;
};

/// The number of points under some of the 32 nodes from `first`.
template <class Real>
KITH_DEVICE KITH_INLINE i64 pointsOfNodes(const TreeView<Real>& tree, int level, u32 first, u32 nodes) {
  const i64 end = (first + i64{bitWidth(nodes)}) * pointsUnder(level);
  return countBits(nodes) * pointsUnder(level) - greater<i64>(end - tree.points.count, 0);
}

/// A node that lies inside the limit counts whole.
template <class Team, class Real = typename Team::Value>
class TallySearch {
 public:
  using Task = TallyTask<Real>;

  static i64 scratchBytes(const Task& /*task*/) { return 0; }

  KITH_DEVICE TallySearch(Team& team, const Task& task, u8* /*scratch*/)
      : team_(team), task_(task), probe_{team, task.tree} {}

  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    for (u32 query = begin; query < end; ++query) {
      const LocalIndex index = task_.queries.localIndices[query];
      const Point<Real> point = task_.queries(query);
      limit_ = task_.limits[index];
      count_ = 0;
      team_.setQuery({point, point}, limit_);
      walk(*this, task_.tree.height - 1);
      team_.once(0, [&] { task_.sums[index] = count_; });
    }
  }

  KITH_DEVICE void finish() {}

  KITH_DEVICE KITH_INLINE u32 open(int level, u32 first) {
    typename Team::Lanes bounds;
    const u32 near = probe_.nodesWithin(level, first, limit_, bounds);
    if (near == 0) return 0;
    team_.spans(probe_.lows(level, first), probe_.highs(level, first), bounds);
    const u32 inside = team_.atMost(bounds, limit_) & near;
    if (inside != 0) count_ += pointsOfNodes(task_.tree, level, first, inside);
    return near & ~inside;
  }

  KITH_DEVICE KITH_INLINE int choose(int /*level*/, u32 /*first*/, u32& todo) { return takeLowest(todo); }

  KITH_DEVICE KITH_INLINE void scan(u32 leaf) {
    typename Team::Lanes squares;
    count_ += countBits(probe_.pointsWithin(leaf, limit_, squares));
  }

 private:
  Team& team_;
  const Task& task_;
  Probe<Team> probe_;
  Real limit_ = 0;
  u32 count_ = 0;
};

}  // namespace kith::KITH_BACKEND
