// The parameters of gravity and of SUBFIND that a snapshot records. Only subhaloes and some properties need them.
#pragma once

#include "io/snapshot/piece.hpp"

namespace kith::io {

/// A number is 0 where the file does not give it. Lengths are Plummer-equivalent, and in the file's unit.
struct RunParameters {
  ByType<double> comoving_softening{};
  ByType<double> largest_physical_softening{};
  ByType<bool> softening_varies{};    ///< With a particle's mass or size.
  double gravitational_constant = 0;  ///< If the run did not use nature's.
  double energy_exponent = 0;         ///< The power of the scale factor that makes thermal energies physical.
  double density_neighbours = 0;      ///< Both are those of the run's own SUBFIND.
  double link_neighbours = 0;
};

/// Collective.
RunParameters readRunParameters(comm::Communicator& world, const Description& snapshot);

}  // namespace kith::io
