// The depth-first traversal of the tree, which all searches share but the GPU's group traversal.
//
// It is run by a *team*: 32 lanes that work on one query, and test all children of a node or all points of a leaf at
// once. A team is a warp on the GPU, and a thread with its vectors on the CPU. Both offer:
//
//   Lanes                         a value for each lane
//   setQuery(box, limit)          sets the query, and the farthest that it will look
//   squares(leaf block, out)      distances from the query, which must be a point
//   gaps(lows, highs, out)        lower bounds on distances to boxes; spans(...) gives upper bounds
//   boxGaps(lows, highs, out)     gaps from a query that is a box
//   squaresFrom(point, leaf block, out), gapsFrom(low, high, lows, highs, out), spansFrom(low, high, leaf block, out)
//                                 the same from a point or box in a block, for searches whose query is a box of points
//   SubsetSums                    set(32 integers), and then of(mask) -> the sum of some of them
//   load(values, out), atMost and below(lanes, bound) -> mask, pick(lanes, lane), least(lanes, mask) -> lane
//   atMostEach(lanes, 32 bounds) -> mask, filter(mask, lanes, keep(lane, value)) -> mask
//   raise(lanes, floor), raiseEach(lanes, 32 floors), minimum and maximum(lanes, mask) -> value
//   append(mask, lanes, indices, toSquares, toIndices) -> count; may write up to 32 of each
//   sort(squares, indices, count) ascending by (square, index)
//   equalTo(indices, index) -> mask, leastIndex(indices, mask) -> lane
//   sum(mask, term(lane)), forLanes(mask, lanes, body(lane, value))
//   each(count, body(i))          shares out a loop; once(i, body) runs on the lane that `each` gives i to
//   sync()                        lets all lanes see what each has written
//
// Outside those calls every lane runs the same code on the same values.
#pragma once

#include "src/tree/tree_view.hpp"

namespace kith {

/// Walks depth first from the 32 nodes that start at `first` on level `top`. The visitor decides what happens:
///
///   u32 open(level, first)           which of the 32 nodes from `first` to enter
///   int choose(level, first, todo)   takes the next node to enter out of the mask `todo`; -1 enters none
///   void scan(leaf)                  handles the points of a leaf
template <class Visitor>
KITH_DEVICE KITH_INLINE void walk(Visitor& visitor, int top, u32 first = 0) {
  u32 pending[kMaxLevels];
  for (int level = top;;) {
    u32 todo = visitor.open(level, first);
    while (true) {
      if (todo == 0) {
        if (level == top) return;
        todo = pending[++level];
        first = first / kWidth / kWidth * kWidth;
        continue;
      }
      const int lane = visitor.choose(level, first, todo);
      if (lane < 0) continue;
      if (level == 0) {
        visitor.scan(first + lane);
        continue;
      }
      pending[level--] = todo;
      first = (first + lane) * kWidth;
      break;
    }
  }
}

KITH_DEVICE KITH_INLINE int takeLowest(u32& lanes) {
  const int lane = lowestBit(lanes);
  lanes &= lanes - 1;
  return lane;
}

/// The lanes that hold real items, in the block from `first` of an array of `count`.
KITH_DEVICE KITH_INLINE u32 presentLanes(u32 count, u32 first) { return lowBits(i64{count} - first); }

/// What every visitor does with a node's children or a leaf's points.
template <class Team, class Real = typename Team::Value>
struct Probe {
  using Lanes = typename Team::Lanes;

  Team& team;
  const TreeView<Real>& tree;

  KITH_DEVICE KITH_INLINE const Real* lows(int level, u32 first) const {
    return tree.levels[level].boxes + u64{first} * (2 * tree.space.dimensions);
  }

  KITH_DEVICE KITH_INLINE const Real* highs(int level, u32 first) const {
    return lows(level, first) + tree.space.dimensions * kWidth;
  }

  /// The nodes from `first` that come within `limit`.
  KITH_DEVICE KITH_INLINE u32 nodesWithin(int level, u32 first, Real limit, Lanes& gaps) const {
    team.gaps(lows(level, first), highs(level, first), gaps);
    return team.atMost(gaps, limit) & presentLanes(tree.levels[level].count, first);
  }

  KITH_DEVICE KITH_INLINE u32 pointsWithin(u32 leaf, Real limit, Lanes& squares) const {
    team.squares(tree.points.block(leaf), squares);
    return team.atMost(squares, limit) & presentLanes(tree.points.count, leaf * kWidth);
  }
};

}  // namespace kith
