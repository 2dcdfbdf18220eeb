#pragma once

#include "io/output/output_file.hpp"
#include "simulation.hpp"

namespace nbody {

/// Writes the header and the particles as Gadget does, with each one's density and group. Collective.
void writeSnapshot(kith::io::OutputFile& file, const Simulation& simulation, const kith::Array& densities,
                   const kith::Array& groups);

}  // namespace nbody
