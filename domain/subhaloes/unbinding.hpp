#pragma once

#include "domain/catalogue/grouping.hpp"
#include "src/gravity/cells.hpp"

namespace kith::KITH_BACKEND {

/// In units in which a particle's potential is minus its depth.
struct Motion {
  float velocity[3];  ///< With the Hubble flow.
  float internalEnergy;
};

/// What holds a particle, if anything does.
struct Bond {
  i64 subhalo = -1;  ///< A number that no other subhalo has.
  i64 size = 0;      ///< Of the subhalo.
  float energy = 0;
  float depth = 0;
};

/// Strips each candidate of its unbound particles. What is left is a subhalo if it has `smallest` particles. Its number
/// is `firstNumber` plus the place of the candidate's first particle among those of all ranks. Each candidate's
/// particles must be in Hilbert order. Collective.
Buffer<Bond> unbind(const Grouping& candidates, Buffer<Body> bodies, Buffer<Motion> motions, i64 smallest,
                    i64 firstNumber);

}  // namespace kith::KITH_BACKEND
