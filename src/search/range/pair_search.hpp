#pragma once

#include "src/search/range/pair_task.hpp"
#include "src/search/walk.hpp"

namespace kith::KITH_BACKEND {

/// Pair counts. The 32 queries of a block walk the tree together, and a mask says which of them enter each node. A
/// query stays out of a node that lies wholly in one of its bins, and counts all the node's points at once.
template <class Team, class Real = typename Team::Value>
class PairSearch {
 public:
  using Task = PairTask<Real>;

  static i64 scratchBytes(const Task& task) { return task.edgeCount * sizeof(PairBin); }

  KITH_DEVICE PairSearch(Team& team, const Task& task, u8* scratch)
      : team_(team),
        task_(task),
        probe_{team, task.tree},
        limit_(task.edges[task.edgeCount - 1]),
        endingAt_(reinterpret_cast<PairBin*>(scratch)) {
    team.each(task.edgeCount, [&](u32 edge) { endingAt_[edge] = {}; });
  }

  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    for (block_ = begin / kWidth; block_ < divideUp(end, kWidth); ++block_) {
      const u32 first = block_ * kWidth;
      const u32 queries = presentLanes(end, first) & ~presentLanes(begin, first);
      visits_[task_.tree.height] = {queries, 0};
      team_.setQuery(boundsOf(queries), limit_);
      if (isWeighted()) queryWeights_.set(task_.queryWeights + first);
      walk(*this, task_.tree.height - 1);
    }
  }

  KITH_DEVICE void finish() {
    team_.each(task_.edgeCount, [&](u32 edge) {
      if (edge > 0) atomic::addPairs(task_.bins + edge - 1, endingAt_[edge]);
    });
  }

  KITH_DEVICE KITH_INLINE u32 open(int level, u32 first) {
    team_.boxGaps(probe_.lows(level, first), probe_.highs(level, first), blockGaps_[level]);
    const u32 near = team_.atMost(blockGaps_[level], limit_) & presentLanes(task_.tree.levels[level].count, first);
    return task_.laterOnly ? near & ~lowBits(i64{ancestor(level)} - first) : near;
  }

  KITH_DEVICE KITH_INLINE int choose(int level, u32 first, u32& todo) {
    const int lane = takeLowest(todo);
    const Real* const low = probe_.lows(level, first) + lane;
    const Real* const high = probe_.highs(level, first) + lane;
    const Real* const queries = task_.queries.block(block_);
    Visit visit = visits_[level + 1];
    team_.gapsFrom(low, high, queries, queries, gaps_);
    visit.queries &= team_.atMost(gaps_, limit_);
    if (visit.queries == 0) return -1;

    team_.spansFrom(low, high, queries, spans_);
    const Real gap = team_.pick(blockGaps_[level], lane);
    while (task_.edges[visit.firstEdge] < gap) ++visit.firstEdge;
    if (level > 0 && !holdsQueries(level, first + lane)) visit.queries &= ~countWhole(level, first + lane, visit);
    visits_[level] = visit;
    return visit.queries != 0 ? lane : -1;
  }

  KITH_DEVICE KITH_INLINE void scan(u32 leaf) { isWeighted() ? countLeaf<true>(leaf) : countLeaf<false>(leaf); }

 private:
  using Lanes = typename Team::Lanes;

  struct Visit {
    u32 queries;    ///< Those that enter the node.
    int firstEdge;  ///< No pair with the node lies within an earlier edge.
  };

  /// Some pairs of one block and one leaf, whose weights cannot overflow.
  struct Pairs {
    int count = 0;
    i128 weight = 0;
  };

  KITH_DEVICE KITH_INLINE bool isWeighted() const { return task_.queryWeights != nullptr; }
  KITH_DEVICE KITH_INLINE u32 ancestor(int level) const { return block_ >> (kWidthBits * level); }

  /// Such a node never counts whole, since only some of its points come after each query.
  KITH_DEVICE KITH_INLINE bool holdsQueries(int level, u32 node) const {
    return task_.laterOnly && node == ancestor(level);
  }

  KITH_DEVICE KITH_INLINE Bounds<Real> boundsOf(u32 queries) const {
    const int axes = task_.queries.dimensions;
    if (task_.laterOnly && queries == ~0U) return task_.tree.levels[0].at(block_, axes);
    const Point<Real> first = task_.queries.at(block_, takeLowest(queries), axes);
    Bounds<Real> box{first, first};
    while (queries != 0) {
      const Point<Real> point = task_.queries.at(block_, takeLowest(queries), axes);
      forAxes(axes, [&](int axis) {
        box.low[axis] = lesser(box.low[axis], point[axis]);
        box.high[axis] = greater(box.high[axis], point[axis]);
      });
    }
    return box;
  }

  /// Counts a node for the queries that have all of it in one bin, and returns those.
  KITH_DEVICE KITH_INLINE u32 countWhole(int level, u32 node, Visit visit) {
    const i64 points = lesser(pointsUnder(level), task_.tree.points.count - node * pointsUnder(level));
    u32 counted = 0;
    for (u32 edge = visit.firstEdge, beyond = visit.queries; beyond != 0; ++edge) {
      const u32 whole = team_.atMost(spans_, task_.edges[edge]) & beyond;
      beyond &= ~team_.atMost(gaps_, task_.edges[edge]);
      if (whole == 0) continue;
      counted |= whole;
      const i64 weight = isWeighted() ? queryWeights_.of(whole) : 0;
      team_.once(edge, [&] {
        endingAt_[edge].count += countBits(whole) * points;
        if (isWeighted()) endingAt_[edge].weight.add(weight, task_.weights.ofNode[level][node]);
      });
    }
    return counted;
  }

  /// Finds the pairs within each edge in turn. A query's squares are compared only with the edges that cut the leaf's
  /// box as that query sees it.
  template <bool Weighted>
  KITH_DEVICE KITH_INLINE void countLeaf(u32 leaf) {
    const Visit visit = visits_[0];
    const bool own = holdsQueries(0, leaf);
    const u32 present = presentLanes(task_.tree.points.count, leaf * kWidth);
    const i64* const queryWeights = Weighted ? task_.queryWeights + u64{block_} * kWidth : nullptr;
    Lanes squares[kWidth];
    typename Team::SubsetSums pointWeights;
    bool measured = false;
    Pairs before;
    for (int edge = visit.firstEdge; edge < task_.edgeCount; ++edge) {
      const Real limit = task_.edges[edge];
      const u32 inside = team_.atMost(spans_, limit) & visit.queries;
      const u32 whole = own ? 0 : inside;
      u32 cut = team_.atMost(gaps_, limit) & visit.queries & ~whole;
      if (cut != 0 && !measured) {
        measured = true;
        measure(leaf, visit.queries & ~whole, squares);
        if constexpr (Weighted) pointWeights.set(task_.weights.ofPoint + u64{leaf} * kWidth);
      }

      Pairs within{countBits(whole) * countBits(present)};
      if constexpr (Weighted) {
        within.weight = i128{queryWeights_.of(whole)} * static_cast<i64>(task_.weights.ofNode[0][leaf]);
      }
      while (cut != 0) {
        const int query = takeLowest(cut);
        const u32 near = team_.atMost(squares[query], limit) & present & (own ? ~1U << query : ~0U);
        within.count += countBits(near);
        if constexpr (Weighted) within.weight += static_cast<i128>(queryWeights[query]) * pointWeights.of(near);
      }
      team_.once(edge, [&] {
        endingAt_[edge].count += within.count - before.count;
        if constexpr (Weighted) endingAt_[edge].weight.add(within.weight - before.weight);
      });
      before = within;
      if (inside == visit.queries) break;
    }
  }

  KITH_DEVICE KITH_INLINE void measure(u32 leaf, u32 queries, Lanes* squares) const {
    while (queries != 0) {
      const int query = takeLowest(queries);
      team_.squaresFrom(task_.queries.block(block_) + query, task_.tree.points.block(leaf), squares[query]);
    }
  }

  Team& team_;
  const Task& task_;
  Probe<Team> probe_;
  Real limit_;
  PairBin* endingAt_;  ///< The bin that ends at each edge. The first takes the pairs that are nearer than any bin.

  u32 block_ = 0;
  typename Team::SubsetSums queryWeights_;
  Visit visits_[kMaxLevels + 1];
  Lanes blockGaps_[kMaxLevels];  ///< From the box of the queries to the children of the node that is being visited.
  Lanes gaps_;                   ///< From each query to the node that was last chosen.
  Lanes spans_;
};

}  // namespace kith::KITH_BACKEND
