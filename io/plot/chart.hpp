// The frame of a panel: its axes, ticks and labels, and the colours for densities.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "io/plot/canvas.hpp"

namespace kith::io {

inline constexpr Colour kInk{25, 25, 35};

struct Axis {
  /// From 0 to 1 along the axis.
  double fractionOf(double value) const {
    const double fraction = (value - low) / length;
    return periodic ? fraction - std::floor(fraction) : fraction;
  }

  int binOf(double value, int bins) const {
    const double place = fractionOf(value) * bins;
    return place > 0 ? static_cast<int>(std::min<double>(place, bins - 1)) : 0;
  }

  double low = 0;
  double length = 1;
  bool periodic = false;
  bool logarithmic = false;  ///< `low`, `length` and values are then powers of ten.
  std::string label;
};

/// From black through purple and orange to pale yellow, as `level` goes from 0 to 1.
Colour heat(double level);

/// An axis of length 0 has no ticks.
void drawFrame(Canvas& canvas, const Rectangle& panel, const Axis& x, const Axis& y, const std::string& title);

}  // namespace kith::io
