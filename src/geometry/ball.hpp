#pragma once

#include <numbers>

namespace kith {

/// The volume of a ball of radius 1. Plain arithmetic, so that it is the same with every maths library.
constexpr double unitBallVolume(int dimensions) {
  double volume = dimensions % 2 == 0 ? 1 : 2;
  for (int below = dimensions % 2 + 2; below <= dimensions; below += 2) volume *= 2 * std::numbers::pi / below;
  return volume;
}

}  // namespace kith
