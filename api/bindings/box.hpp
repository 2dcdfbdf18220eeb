// A box as people give it: to C, to Python and to the command.
#pragma once

#include <algorithm>
#include <vector>

#include "kith/box.hpp"
#include "support/require.hpp"

namespace kith::bindings {

/// From no lengths (open), one for all axes, or one for each.
inline Box boxOf(const std::vector<double>& lengths, int dimensions) {
  if (lengths.size() <= 1) return Box::periodic(lengths.empty() ? 0 : lengths[0]);
  require(std::ssize(lengths) == dimensions, "the box has {} lengths, but the points have {} dimensions",
          lengths.size(), dimensions);
  Box box;
  std::copy_n(lengths.begin(), std::min(dimensions, max_dimensions), box.lengths.begin());
  return box;
}

}  // namespace kith::bindings
