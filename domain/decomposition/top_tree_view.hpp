// The top tree as kernels see it: boxes around every rank's points, which decide where a query must go.
//
// Nodes lie in depth-first order and know the size of their subtree, so a walk needs no stack and may start anywhere.
// First come this rank's own nodes, then its neighbours' in detail, and then a few for each of the other ranks.
#pragma once

#include "src/tree/tree_view.hpp"

namespace kith {

/// In memory it is followed by the low corner of its box, and then the high one.
struct TopNode {
  u32 size;        ///< The nodes in its subtree, itself included.
  u32 restOfRank;  ///< The nodes from this one to the end of its rank's.
  u32 rank;        ///< `kNone` for a node above several ranks.
  u32 points;      ///< Up to `kMaxPoints`. A node with none has no box.
  i64 smallestId;
};

template <class Real>
struct TopNodes {
  const u8* bytes = nullptr;
  int dimensions = 0;

  KITH_HOST_DEVICE u64 stride() const { return sizeof(TopNode) + 2 * sizeof(Real) * dimensions; }

  KITH_HOST_DEVICE const TopNode& operator[](u32 node) const {
    return *reinterpret_cast<const TopNode*>(bytes + node * stride());
  }

  KITH_HOST_DEVICE const Real* low(u32 node) const { return reinterpret_cast<const Real*>(&(*this)[node] + 1); }
  KITH_HOST_DEVICE const Real* high(u32 node) const { return low(node) + dimensions; }

  KITH_HOST_DEVICE KITH_INLINE Real gap(u32 node, const Bounds<Real>& to, const Point<Real>& period) const {
    return sumSquares(dimensions, [&](int axis) {
      return axisGap<true>(to.low[axis], to.high[axis], low(node)[axis], high(node)[axis], period[axis]);
    });
  }
};

/// The nodes from `begin` up to `end`.
struct NodeRange {
  u32 begin;
  u32 end;

  KITH_HOST_DEVICE bool empty() const { return begin >= end; }
};

/// The ranks that a query may be exported to.
enum class Targets {
  all,
  others,
  half,  ///< Of each two ranks only one exports to the other, and each rank exports to about half of the rest.
};

template <class Real>
struct TopTreeView {
  TopNodes<Real> nodes;  ///< Null on a single rank.
  Point<Real> period;
  u32 me;
  u32 ownEnd;
  u32 neighboursEnd;
  u32 end;
  Real horizon;  ///< No point of this rank is nearer than this square to a rank that is not its neighbour.

  /// The nodes that a search within `limit` must look at. `owned` says that it starts from this rank's own points.
  KITH_DEVICE NodeRange scope(Targets targets, Real limit, bool owned) const {
    return {targets == Targets::all ? 0 : ownEnd, owned && limit < horizon ? neighboursEnd : end};
  }

  /// Enters the nodes that pass `enter(node)`. At each such leaf, `next(node)` says where to go on; `kNone` stops.
  template <class Enter, class Next>
  KITH_DEVICE KITH_INLINE void walk(NodeRange range, Enter enter, Next next) const {
    for (u32 node = range.begin; node < range.end;) {
      const u32 size = nodes[node].size;
      node = nodes[node].points == 0 || !enter(node) ? node + size : size > 1 ? node + 1 : next(node);
    }
  }

  /// Calls `found(rank)`, until that returns false, for each rank with a leaf that lies within `limit` of `query` and
  /// passes `accept(node, gap)`, as do the nodes above it.
  template <class Accept, class Found>
  KITH_DEVICE void forRanksInReach(const Bounds<Real>& query, Real limit, Targets targets, NodeRange range,
                                   Accept accept, Found found) const {
    const auto enter = [&](u32 node) {
      if (!includes(targets, nodes[node].rank)) return false;
      const Real gap = nodes.gap(node, query, period);
      return gap <= limit && accept(node, gap);
    };
    walk(range, enter, [&](u32 node) { return found(nodes[node].rank) ? node + nodes[node].restOfRank : kNone; });
  }

  KITH_DEVICE bool reachesAny(const Bounds<Real>& query, Real limit, NodeRange range) const {
    bool reached = false;
    const auto enter = [&](u32 node) { return nodes.gap(node, query, period) <= limit; };
    walk(range, enter, [&](u32 /*node*/) {
      reached = true;
      return kNone;
    });
    return reached;
  }

  /// The part of `range` from the first leaf within `limit` of `query` to the last.
  KITH_DEVICE NodeRange narrow(const Bounds<Real>& query, Real limit, Targets targets, NodeRange range) const {
    NodeRange reached{kNone, 0};
    const auto enter = [&](u32 node) {
      return includes(targets, nodes[node].rank) && nodes.gap(node, query, period) <= limit;
    };
    walk(range, enter, [&](u32 node) {
      reached = {lesser(reached.begin, node), node + 1};
      return node + 1;
    });
    return reached;
  }

  /// The rank with the nearest leaf. This rank wins ties.
  KITH_DEVICE u32 nearestRank(const Point<Real>& point) const {
    u32 rank = kNone;
    Real least = 0;  // most points lie in a leaf, and looking only for that is quick
    for (int attempt = 0; attempt < 2 && rank == kNone; ++attempt, least = infinity<Real>()) {
      Real gap = 0;
      const auto enter = [&](u32 node) {
        gap = nodes.gap(node, {point, point}, period);
        return gap < least || (gap == least && rank == kNone);
      };
      walk({0, end}, enter, [&](u32 node) {
        rank = nodes[node].rank;
        least = gap;
        return gap > 0 ? node + 1 : kNone;
      });
    }
    return rank != kNone ? rank : me;
  }

  /// A square within which at least `count` points lie, or `limit` if that is less.
  KITH_DEVICE Real limitHolding(const Point<Real>& point, i64 count, Real limit) const {
    const auto enter = [&](u32 node) {
      if (nodes[node].points < count || nodes.gap(node, {point, point}, period) >= limit) return false;
      limit = lesser(limit, sumSquares(nodes.dimensions, [&](int axis) {
                       return axisSpan<true>(point[axis], nodes.low(node)[axis], nodes.high(node)[axis], period[axis]);
                     }));
      return true;
    };
    walk({0, end}, enter, [](u32 node) { return node + 1; });
    return limit;
  }

  KITH_DEVICE bool includes(Targets targets, u32 rank) const {
    return targets != Targets::half || rank == kNone || (me < rank) == ((me + rank) % 2 == 0);
  }
};

}  // namespace kith
