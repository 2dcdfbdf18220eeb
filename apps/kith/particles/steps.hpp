// A stand-in for the time step of a simulation.
#pragma once

#include <cstdint>

#include "comm/communicator.hpp"
#include "kith/arrays.hpp"
#include "kith/box.hpp"

namespace kith::cli {

struct Step {
  double length = 0;
  std::uint64_t number = 0;  ///< Steps with different numbers go in different directions.
};

/// A copy of `positions`, which are in host memory, with each point moved in a random direction and wrapped into the
/// box. Collective.
Array afterStep(comm::Communicator& ranks, const Array& positions, const Box& box, Step step, int threads);

}  // namespace kith::cli
