#include "io/output/gadget_header.hpp"

namespace kith::io {

void writeSimulationHeader(OutputFile& file, const Simulation& simulation) {
  const auto set = [&](const char* name, const Attribute& value) { file.setAttribute("/Header", name, value); };
  set("Time", simulation.comoving ? simulation.scale_factor : simulation.time);
  set("Redshift", simulation.redshift);
  set("Omega0", simulation.cosmology.omega_matter);
  set("OmegaLambda", simulation.cosmology.omega_lambda);
  set("HubbleParam", simulation.cosmology.hubble);
  if (simulation.hasUnits()) {
    set("UnitLength_in_cm", simulation.units.length_cm);
    set("UnitMass_in_g", simulation.units.mass_g);
    set("UnitVelocity_in_cm_per_s", simulation.units.velocity_cm_per_s);
    set("UnitsPerLittleH", std::int32_t{simulation.units.per_h ? 1 : 0});
  }
}

void writeSnapshotHeader(OutputFile& file, const Simulation& simulation, const std::vector<std::int64_t>& counts,
                         const std::vector<double>& masses) {
  std::vector<std::uint32_t> low;
  std::vector<std::uint32_t> high;
  for (const std::int64_t count : counts) {
    low.push_back(static_cast<std::uint32_t>(count));
    high.push_back(static_cast<std::uint32_t>(count >> 32));
  }
  const auto& sides = simulation.box.lengths;
  const bool cubic = sides[0] == sides[1] && sides[0] == sides[2];
  file.setAttributes("/Header", {{"BoxSize", cubic ? Attribute(sides[0]) : std::vector{sides[0], sides[1], sides[2]}},
                                 {"NumPart_ThisFile", counts},
                                 {"NumPart_Total", low},
                                 {"NumPart_Total_HighWord", high},
                                 {"MassTable", masses},
                                 {"NumFilesPerSnapshot", 1}});
  writeSimulationHeader(file, simulation);
}

void writeSnapshotHeader(OutputFile& file, const Simulation& simulation, std::int64_t count, double mass) {
  writeSnapshotHeader(file, simulation, {0, count, 0, 0, 0, 0}, {0, mass, 0, 0, 0, 0});
}

}  // namespace kith::io
