// The attributes of /Header in the HDF5 files of the Gadget family. Every call is collective.
#pragma once

#include <cstdint>

#include "io/cosmology/simulation.hpp"
#include "io/output/output_file.hpp"

namespace kith::io {

/// What snapshots and catalogues have in common: the time, the cosmology and, if they are known, the units.
void writeSimulationHeader(OutputFile& file, const Simulation& simulation);

/// For a snapshot in one file. `counts` and `masses` go by type; a mass is 0 where each particle has its own.
void writeSnapshotHeader(OutputFile& file, const Simulation& simulation, const std::vector<std::int64_t>& counts,
                         const std::vector<double>& masses);

/// The same for `count` dark matter particles that each have `mass`.
void writeSnapshotHeader(OutputFile& file, const Simulation& simulation, std::int64_t count, double mass);

}  // namespace kith::io
