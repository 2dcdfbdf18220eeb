#pragma once

#include <vector>

#include "src/tree/tree.hpp"

namespace kith::KITH_BACKEND {

/// The box around the consecutive points of a tree from `first` on.
template <class Real>
struct OutlineBox {
  Bounds<Real> bounds;
  TreeIndex first;
  u32 points;
  i64 smallestId;
};

/// Up to a few hundred boxes that hold all of a tree's points and little else, in the tree's order.
///
/// The tree's own nodes will not do, since they span the gaps where the curve leaves the points' region. So boxes end
/// where a cell of the curve does. Cells are split finely enough to hold few points each, and also to be small, since
/// even two points in a large cell can span a neighbour's region.
template <class Real>
std::vector<OutlineBox<Real>> outline(Device& device, const LocalTree<Real>& tree, IndexMap ids);

}  // namespace kith::KITH_BACKEND
