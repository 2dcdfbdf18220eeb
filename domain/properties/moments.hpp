// Means over the members of haloes, weighted by mass. Lengths and velocities are as the members have them. All these
// functions are collective.
#pragma once

#include "domain/properties/haloes.hpp"

namespace kith::KITH_BACKEND {

/// Which members count: all, or those within `radii[halo * stride]` of the centre.
struct Within {
  const double* radii = nullptr;
  int stride = 0;
};

/// The centre of mass and the mean velocity of the members that count, about which the other moments are taken.
struct RestFrames {
  /// The columns of a row: the sum of the weights, the mean offset from the centre, and any mean velocity.
  static constexpr int kOffset = 1;
  static constexpr int kVelocity = 4;

  Within within;
  HaloRows rows;
};

RestFrames findRestFrames(const Haloes& haloes, Within within = {});

/// They lie inside the box.
HaloRows centresOfMass(const Haloes& haloes, const RestFrames& frames, const Space<double>& space);

HaloRows meanVelocities(const Haloes& haloes, const RestFrames& frames);

/// One-dimensional. A member's velocity gains `expansion` times its offset from the centre of mass.
HaloRows velocityDispersions(const Haloes& haloes, const RestFrames& frames, double expansion);

/// Angular momenta over masses.
HaloRows specificAngularMomenta(const Haloes& haloes, const RestFrames& frames);

struct Shapes {
  HaloRows ratios;  ///< b / a and c / a.
  HaloRows axes;
};

Shapes findShapes(const Haloes& haloes, const RestFrames& frames);

}  // namespace kith::KITH_BACKEND
