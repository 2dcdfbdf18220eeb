#pragma once

#include <string>

#include "comm/communicator.hpp"
#include "io/cosmology/simulation.hpp"
#include "kith/catalogue.hpp"

namespace kith::io {

/// A PNG of the particles' projected density with the largest groups circled, the mass function and, if there are
/// subhaloes, those of the largest group. Arrays are in host memory. Collective; only rank 0 gets the bytes.
std::string plotGroups(comm::Communicator& world, const Array& positions, const Simulation& simulation,
                       const Catalogue& catalogue, const std::string& title);

}  // namespace kith::io
