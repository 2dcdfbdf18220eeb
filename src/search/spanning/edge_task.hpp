#pragma once

#include <type_traits>

#include "src/tree/tree_view.hpp"

namespace kith {

/// The bits of a square. They order as the square does, and can be lowered atomically.
template <class Real>
using SquareBits = std::conditional_t<sizeof(Real) == 4, u32, i64>;

/// Looks for the shortest edge that leaves each component. An edge's square is the largest of its squared distance and
/// the *floors* of its two ends. Of two equal edges from a query, that to the smaller local index wins.
///
/// A query gives up once another of its component has found a shorter edge. Arrays go by the query's tree index, and
/// are padded like the queries.
template <class Real>
struct EdgeTask {
  TreeView<Real> tree;
  TreeValues<u32> components;  ///< `kNone` for a node that holds several.
  TreeValues<Real> floors;     ///< The least under each node. Null if all are zero.

  PointsView<Real> queries;
  const u32* queryComponents = nullptr;
  /// If the queries are the tree's own points: by component, a square that its shortest edge does not exceed.
  SquareBits<Real>* bounds = nullptr;
  const Real* limits = nullptr;  ///< Otherwise such a square for each query.

  /// The square of the query's edge or, if it has none, a square that none is below. It starts as the query's floor.
  Real* squares = nullptr;
  TreeIndex* targets = nullptr;  ///< The edge's other end, or `kNone`. Queries that have one are skipped.
};

}  // namespace kith
