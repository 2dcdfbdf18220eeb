#pragma once

#include "src/geometry/wide_integer.hpp"
#include "src/search/tasks.hpp"

namespace kith {

/// The number of points within each limit. Arrays go by the query's local index.
template <class Real>
struct TallyTask {
  TreeView<Real> tree;
  PointsView<Real> queries;
  Limits<Real> limits;
  i128* sums = nullptr;
};

}  // namespace kith
