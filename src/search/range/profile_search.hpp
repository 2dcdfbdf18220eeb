#pragma once

#include "src/search/range/profile_task.hpp"
#include "src/search/range/range_search.hpp"

namespace kith::KITH_BACKEND {

/// Fills in profiles, one query at a time. A node that lies within the core or within one shell counts whole.
template <class Team, class Real = typename Team::Value>
class ProfileSearch {
 public:
  using Task = ProfileTask<Real>;

  static i64 scratchBytes(const Task& /*task*/) { return 0; }

  KITH_DEVICE ProfileSearch(Team& team, const Task& task, u8* /*scratch*/)
      : team_(team), task_(task), probe_{team, task.tree} {}

  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    for (u32 query = begin; query < end; ++query) {
      const LocalIndex index = task_.queries.localIndices[query];
      const Point<Real> point = task_.queries(query);
      shells_ = task_.shells[index];
      profile_ = task_.profiles + i64{task_.layout.width()} * u32{index};
      core_ = unsettled_ = 0;
      points_ = 0;
      team_.setQuery({point, point}, shells_.limit);
      walk(*this, task_.tree.height - 1);
      team_.once(0, [&] {
        profile_[0] = task_.weights.ofPoint != nullptr ? core_ : i128{points_};
        profile_[task_.layout.unsettled()] = unsettled_;
        profile_[task_.layout.points()] = points_;
      });
    }
  }

  KITH_DEVICE void finish() {}

  KITH_DEVICE KITH_INLINE u32 open(int level, u32 first) {
    const u32 near = probe_.nodesWithin(level, first, shells_.limit, gaps_[level]);
    if (near == 0) return 0;

    team_.spans(probe_.lows(level, first), probe_.highs(level, first), spans_[level]);
    const u32 inCore = near & team_.atMost(spans_[level], shells_.core);
    if (inCore != 0) {
      points_ += pointsOfNodes(task_.tree, level, first, inCore);
      if (task_.weights.ofPoint != nullptr) core_ += weigh(level, first, inCore);
    }
    const u32 cut = near & ~inCore;
    if (shells_.slack == 0) return cut;

    const u32 unsettled = cut & team_.atMost(spans_[level], shells_.limit + shells_.slack) &
                          ~team_.atMost(gaps_[level], shells_.limit - shells_.slack);
    if (unsettled != 0) unsettled_ += weigh(level, first, unsettled);
    return cut & ~unsettled;
  }

  KITH_DEVICE KITH_INLINE int choose(int level, u32 first, u32& todo) {
    const int lane = takeLowest(todo);
    if (level == 0) return lane;  // scanning a leaf costs little more than asking
    const Real span = team_.pick(spans_[level], lane);
    if (span > shells_.limit || shellOf(span) != shellOf(team_.pick(gaps_[level], lane))) return lane;
    const i128 weight = weigh(level, first, 1U << lane);
    team_.once(0, [&] { add(profile_ + shellOf(span), weight); });
    return -1;
  }

  KITH_DEVICE KITH_INLINE void scan(u32 leaf) {
    Lanes squares;
    const u32 near = probe_.pointsWithin(leaf, shells_.limit, squares);
    const u32 inCore = near & team_.atMost(squares, shells_.core);
    const i64* const weights = task_.weights.ofPoint;
    const auto weightOf = [&](int lane) { return weights[leaf * kWidth + lane]; };
    points_ += countBits(inCore);
    if (weights != nullptr && inCore != 0) core_ += team_.sum(inCore, weightOf);
    // Copies, which the compiler need not read again after each sum that it writes.
    const Shells<Real> shells = shells_;
    const int count = task_.layout.shells;
    i128* const profile = profile_;
    team_.forLanes(near & ~inCore, squares, [&](int lane, Real square) {
      add(profile + shells.holding(square, count), weights != nullptr ? weightOf(lane) : 1);
    });
  }

 private:
  using Lanes = typename Team::Lanes;

  /// No other team writes to a query's profile, but the lanes of a warp may do so at once.
  KITH_DEVICE KITH_INLINE static void add(i128* sum, i128 weight) {
    KITH_EITHER(static_cast<void>(*sum += weight), atomic::addWide(sum, weight));
  }

  KITH_DEVICE KITH_INLINE int shellOf(Real square) const { return shells_.holding(square, task_.layout.shells); }

  KITH_DEVICE KITH_INLINE i128 weigh(int level, u32 first, u32 nodes) {
    const i128* const ofNode = task_.weights.ofNode[level];
    if (ofNode == nullptr) return pointsOfNodes(task_.tree, level, first, nodes);
    return team_.sum(nodes, [&](int lane) { return ofNode[first + lane]; });
  }

  Team& team_;
  const Task& task_;
  Probe<Team> probe_;
  Shells<Real> shells_{};
  i128* profile_ = nullptr;
  i128 core_ = 0;
  i128 unsettled_ = 0;
  i64 points_ = 0;
  Lanes gaps_[kMaxLevels];
  Lanes spans_[kMaxLevels];
};

}  // namespace kith::KITH_BACKEND
