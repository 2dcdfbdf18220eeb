#pragma once

#include "src/geometry/wide_integer.hpp"
#include "src/tree/tree_view.hpp"

namespace kith {

/// The points' weights as integers, whose sums do not depend on the shape of the tree. Null for weights of 1.
struct WeightsView {
  static constexpr int kBits = 57;  ///< So that a leaf's sum fits an i64.

  const i64* ofPoint = nullptr;  ///< By tree index. The last leaf is padded with zeros.
  const i128* ofNode[kMaxLevels]{};
};

}  // namespace kith
