// Searches within a fixed radius. One team searches for one query at a time.
#pragma once

#include "src/search/tasks.hpp"
#include "src/search/walk.hpp"

namespace kith::KITH_BACKEND {

/// A list is collected and sorted where it is to end up, as squares and local indices, and is then converted in place.
template <class Team, class Real = typename Team::Value>
class ListSearch {
 public:
  using Task = ListTask<Real>;

  static i64 scratchBytes(const Task& /*task*/) { return kWidth * sizeof(LocalIndex); }

  KITH_DEVICE ListSearch(Team& team, const Task& task, u8* scratch)
      : team_(team), task_(task), probe_{team, task.tree}, converting_(reinterpret_cast<LocalIndex*>(scratch)) {}

  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    const RowSink<Real>& sink = task_.sink;
    for (u32 item = begin; item < end; ++item) {
      const u32 query = task_.retries != nullptr ? task_.retries[item].query : item;
      const LocalIndex index = task_.queries.localIndices[query];
      const i64 start = task_.offsets[index];
      const i64 length = task_.offsets[index + 1] - start;
      limit_ = task_.limits[index];
      if (limit_ < 0 || length == 0) continue;

      // In the second half of a list of wide indices, each local index is read before it is overwritten.
      indices_ = static_cast<LocalIndex*>(sink.indices) + (sink.wide ? 2 * start + length : start);
      squares_ = sink.distances != nullptr ? sink.distances + start : nullptr;
      excluded_ = task_.excluded != nullptr ? task_.excluded[index] : kNone;
      found_ = 0;
      const Point<Real> point = task_.queries(query);
      team_.setQuery({point, point}, limit_);
      walk(*this, task_.tree.height - 1);
      team_.sort(squares_, indices_, task_.sorts ? length : 0);  // which in any case waits for all lanes
      convert(start);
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
    const u32 leftOut = leaf == excluded_ / kWidth ? 1U << excluded_ % kWidth : 0;
    const u32 near = probe_.pointsWithin(leaf, limit_, squares) & ~leftOut;
    team_.forLanes(near, squares, [&](int lane, Real square) {
      const u32 at = found_ + countBits(near & lowBits(lane));
      if (squares_ != nullptr) squares_[at] = square;
      indices_[at] = indices[lane];
    });
    found_ += countBits(near);
  }

 private:
  KITH_DEVICE KITH_INLINE void convert(i64 start) {
    const RowSink<Real> sink = task_.sink;
    for (u32 first = 0; first < found_; first += kWidth) {
      const u32 count = lesser<u32>(found_ - first, kWidth);
      // Copied as bytes, since the same memory is about to hold another type.
      team_.each(count, [&](u32 i) {
        KITH_EITHER(__builtin_memcpy(converting_ + i, indices_ + first + i, sizeof(LocalIndex)),
                    converting_[i] = indices_[first + i]);
      });
      team_.each(count, [&](u32 i) {
        const i64 id = sink.ids(converting_[i]);
        squares_ != nullptr ? sink.write(start + first + i, squares_[first + i], id)
                            : sink.setIndex(start + first + i, id);
      });
    }
  }

  Team& team_;
  const Task& task_;
  Probe<Team> probe_;
  LocalIndex* converting_;
  Real limit_ = 0;
  TreeIndex excluded_ = kNone;
  Real* squares_ = nullptr;
  LocalIndex* indices_ = nullptr;
  u32 found_ = 0;
};

/// The number of points under some of the 32 nodes from `first`.
template <class Real>
KITH_DEVICE KITH_INLINE i64 pointsOfNodes(const TreeView<Real>& tree, int level, u32 first, u32 nodes) {
  const i64 end = (first + i64{bitWidth(nodes)}) * pointsUnder(level);
  return countBits(nodes) * pointsUnder(level) - greater<i64>(end - tree.points.count, 0);
}

/// A node that lies inside the limit counts whole.
template <class Team, class Real = typename Team::Value>
class CountSearch {
 public:
  using Task = CountTask<Real>;

  static i64 scratchBytes(const Task& /*task*/) { return 0; }

  KITH_DEVICE CountSearch(Team& team, const Task& task, u8* /*scratch*/)
      : team_(team), task_(task), probe_{team, task.tree} {}

  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    for (u32 item = begin; item < end; ++item) {
      const u32 query = task_.retries != nullptr ? task_.retries[item].query : item;
      const LocalIndex index = task_.queries.localIndices[query];
      const Point<Real> point = task_.queries(query);
      limit_ = task_.limits[index];
      count_ = 0;
      team_.setQuery({point, point}, limit_);
      walk(*this, task_.tree.height - 1);
      team_.once(0, [&] { task_.counts[index] = count_; });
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
