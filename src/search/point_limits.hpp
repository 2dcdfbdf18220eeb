#pragma once

#include "src/tree/tree_view.hpp"

namespace kith {

/// For searches in which the tree's points have radii of their own. The arrays are padded like the tree's.
template <class Real>
struct PointLimits {
  const Real* ofPoint = nullptr;     ///< Squared radii, none negative, by tree index. Null if the points have none.
  const Real* ofNode[kMaxLevels]{};  ///< The largest under each node.
};

}  // namespace kith
