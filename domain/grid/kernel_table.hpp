// How a kernel's mass is spread along one axis after another.
//
// The kernel fills the unit ball. Fixing its first coordinates leaves a smaller ball, a *section*, whose radius is its
// *chord*. The table says what share of a section's mass lies below each value of the next coordinate. That share runs
// from 0 to 1 whatever the table's errors, so the shares of any set of cells that covers the kernel add up to 1.
#pragma once

#include <functional>
#include <vector>

#include "src/device/portable.hpp"

namespace kith {

/// The table has so many steps in a section's distance from the centre, and as many along its chord.
inline constexpr int kTableSteps = 64;
inline constexpr i64 kNodesInRow = kTableSteps + 1;
inline constexpr i64 kNodesForAxis = kNodesInRow * kNodesInRow;

/// A section's values at the coordinate s, as a fraction of its chord.
struct KernelNode {
  double mass;     ///< Between 0 and s.
  double density;  ///< Mass in a step. It is linear between nodes.
  double moment;   ///< The integral of s^2 over that mass.
};

/// The integral of s^2 over the first `part` of a step in which the density goes from `density` to `density + rise`.
KITH_HOST_DEVICE KITH_INLINE double momentInStep(double step, double part, double density, double rise) {
  const double cubic = density + 2 * step * rise;
  const double quadratic = step * (2 * density + step * rise);
  return part * (step * step * density + part * (quadratic / 2 + part * (cubic * (1.0 / 3) + part * rise / 4))) /
         (kTableSteps * kTableSteps);
}

/// The spread of one section's mass along the next axis. Its functions take s from -1 to 1.
class SectionProfile {
 public:
  SectionProfile() = default;

  /// `nodes` are those for the axis.
  KITH_HOST_DEVICE KITH_INLINE SectionProfile(const KernelNode* nodes, double chord) {
    const Place place(squareRoot(1 - chord * chord));
    inner_ = nodes + place.step * kNodesInRow;
    blend_ = place.part;
  }

  /// The share of the mass between 0 and s, with the sign of s.
  KITH_HOST_DEVICE KITH_INLINE double mass(double s) const {
    if (magnitude(s) >= 1) return s < 0 ? -0.5 : 0.5;
    const Place place(magnitude(s));
    const KernelNode from = node(place.step);
    const double rise = node(place.step + 1).density - from.density;
    const double share = from.mass + place.part * (from.density + place.part * rise / 2);
    return s < 0 ? -share : share;
  }

  /// The integral of s^2 over that share.
  KITH_HOST_DEVICE KITH_INLINE double moment(double s) const {
    const Place place(magnitude(s));
    const KernelNode from = node(place.step);
    const double rise = node(place.step + 1).density - from.density;
    const double integral = from.moment + momentInStep(place.step, place.part, from.density, rise);
    return s < 0 ? -integral : integral;
  }

 private:
  struct Place {
    KITH_HOST_DEVICE KITH_INLINE explicit Place(double fraction)
        : step(lesser(static_cast<int>(fraction * kTableSteps), kTableSteps - 1)),
          part(fraction * kTableSteps - step) {}

    int step;
    double part;
  };

  KITH_HOST_DEVICE KITH_INLINE KernelNode node(int step) const {
    const KernelNode& inner = inner_[step];
    const KernelNode& outer = inner_[step + kNodesInRow];
    const auto mix = [blend = blend_](double from, double to) { return from + blend * (to - from); };
    return {mix(inner.mass, outer.mass), mix(inner.density, outer.density), mix(inner.moment, outer.moment)};
  }

  const KernelNode* inner_;  ///< The row for the nearest section that is no farther from the centre.
  double blend_;             ///< The weight of the next row.
};

/// `kNodesForAxis` nodes for the first axis that is cut, as many for the second, and so on. `shape` is the kernel as a
/// function of r / h below 1, in any unit.
std::vector<KernelNode> tabulateKernel(const std::function<double(double)>& shape, int dimensions);

}  // namespace kith
