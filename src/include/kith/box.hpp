#pragma once

#include <array>

namespace kith {

inline constexpr int max_dimensions = 8;

/// The period of each axis, or 0 where it is open. Axes that the points lack are ignored.
/// `Box{}` is open space, and `Box{{1, 2, 0}}` is periodic in x and y alone.
struct Box {
  std::array<double, max_dimensions> lengths{};

  /// No axis is periodic.
  static constexpr Box open() { return {}; }

  /// Every axis has this period.
  static constexpr Box periodic(double length) {
    Box box;
    box.lengths.fill(length);
    return box;
  }

  friend bool operator==(const Box&, const Box&) = default;
};

}  // namespace kith
