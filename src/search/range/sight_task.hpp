#pragma once

#include "src/geometry/sight.hpp"
#include "src/search/range/edge_table.hpp"
#include "src/search/range/pair_task.hpp"

namespace kith {

/// The bins of one coordinate. Bin b takes the pairs with `edges[b] < square <= edges[b + 1]`.
template <class Real>
struct BinAxis {
  const Real* edges;
  u32 bins;
  EdgeTable<Real> table;  ///< Has no cells if the edges are too close together for one.

  /// Does the work of the table, more slowly.
  KITH_HOST_DEVICE u32 searchEdges(Real square) const {
    return firstWhere(bins + 1, [&](i64 edge) { return edges[edge] >= square; });
  }

  KITH_HOST_DEVICE KITH_INLINE u32 edgesBelow(Real square) const {
    return table.cells != nullptr ? table.edgesBelow(square) : searchEdges(square);
  }
};

/// Bins in (r_p, pi) or in (s, mu). They are numbered with the second coordinate changing fastest.
template <class Real>
struct SightBins {
  Sight<Real> sight;
  BinAxis<Real> first;
  BinAxis<Real> second;

  KITH_HOST_DEVICE KITH_INLINE u32 binCount() const { return first.bins * second.bins; }

  KITH_HOST_DEVICE KITH_INLINE bool hasTables() const {
    return first.table.cells != nullptr && second.table.cells != nullptr;
  }

  /// The turned box of a node.
  KITH_HOST_DEVICE KITH_INLINE Bounds<Real> boxOf(const Level<Real>& nodes, u32 parent, int child) const {
    const Real* const low = nodes.boxes + u64{parent} * (6 * kWidth) + child;
    return {sight.turn(low, kWidth), sight.turn(low + 3 * kWidth, kWidth)};
  }
};

/// Sorts pairs into bins of two coordinates, which take the place of the task's `edges`.
template <class Real>
struct SightTask : PairTask<Real>, SightBins<Real> {};

}  // namespace kith
