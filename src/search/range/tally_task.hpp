#pragma once

#include "src/tree/tree_view.hpp"

namespace kith {

/// The number of points within the limit of each query, or `enough` if that is less.
template <class Real>
struct TallyTask {
  TreeView<Real> tree;
  PointsView<Real> queries;
  Real limit = 0;
  u32 enough = 0;
  u32* counts = nullptr;  ///< By the query's tree index.
};

}  // namespace kith
