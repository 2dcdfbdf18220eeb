#include "snapshot.hpp"

namespace nbody {

void writeSnapshot(kith::io::OutputFile& file, const Simulation& simulation) {
  const Settings& settings = simulation.settings();
  const double a = simulation.scaleFactor();
  const std::vector<std::int64_t> counts{0, std::int64_t{settings.side} * settings.side * settings.side, 0, 0, 0, 0};
  const std::pair<const char*, kith::io::Attribute> header[]{
      {"NumPart_ThisFile", counts},
      {"NumPart_Total", counts},
      {"NumFilesPerSnapshot", 1},
      {"MassTable", std::vector<double>{0, settings.particleMass(), 0, 0, 0, 0}},
      {"BoxSize", settings.box},
      {"Time", a},
      {"Redshift", 1 / a - 1},
      {"Omega0", kOmegaMatter},
      {"OmegaBaryon", 0.0},
      {"OmegaLambda", 1 - kOmegaMatter},
      {"HubbleParam", kHubbleParameter},
      {"UnitLength_in_cm", 3.085678e24},
      {"UnitMass_in_g", 1.989e43},
      {"UnitVelocity_in_cm_per_s", 1e5},
  };
  for (const auto& [name, value] : header) file.setAttribute("/Header", name, value);

  std::vector<float> positions;
  std::vector<float> velocities;
  std::vector<std::int64_t> ids;
  for (const Particle& particle : simulation.particles()) {
    positions.insert(positions.end(), particle.position.begin(), particle.position.end());
    for (const float velocity : particle.velocity) velocities.push_back(velocity / std::sqrt(a));
    ids.push_back(particle.id);
  }
  file.write<float>("/PartType1/Coordinates", positions, 3);
  file.write<float>("/PartType1/Velocities", velocities, 3);
  file.write<std::int64_t>("/PartType1/ParticleIDs", ids);
}

}  // namespace nbody
