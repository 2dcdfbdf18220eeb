// What is read from M(r), the mass of a halo's members at a distance of r or less. Members at one distance count
// together, so nothing depends on their order. Lengths are as the members have them. All these functions are
// collective.
#pragma once

#include "domain/properties/radial_order.hpp"

namespace kith::KITH_BACKEND {

/// M(r) at each of a halo's `radii`.
HaloRows massesWithin(const Haloes& haloes, const MassCurve& curve, const HaloRows& radii);

/// Midway between the last member at which M(r) is below half and the next, or at that one if it is the first.
HaloRows halfMassRadii(const Haloes& haloes, const MassCurve& curve);

/// Where M(r) / r is greatest, from the seventh member outward. Both are 0 in a halo that has no such place.
struct CircularPeaks {
  HaloRows radii;
  HaloRows masses;
};

CircularPeaks findCircularPeaks(const Haloes& haloes, const MassCurve& curve);

/// For each density, the outermost radius inside which the mean equals it.
struct OwnSpheres {
  HaloRows radii;
  HaloRows masses;
};

OwnSpheres findOwnSpheres(const Haloes& haloes, const MassCurve& curve, const std::vector<double>& densities);

}  // namespace kith::KITH_BACKEND
