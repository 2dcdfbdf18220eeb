#pragma once

#include "src/tree/tree_view.hpp"

namespace kith {

/// For searches in which the tree's points have radii of their own: their squares, none negative, and the largest under
/// each node. Null if the points have none.
template <class Real>
using PointLimits = TreeValues<Real>;

}  // namespace kith
