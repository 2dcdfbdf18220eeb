#include "snapshot.hpp"

#include "io/output/gadget_header.hpp"
#include "io/output/labels.hpp"

namespace nbody {

void writeSnapshot(kith::io::OutputFile& file, const Simulation& simulation, const kith::Array& densities,
                   const kith::Array& groups) {
  const Settings& settings = simulation.settings();
  const double a = simulation.scaleFactor();
  const kith::io::Simulation header{
      .box = kith::Box::periodic(settings.box),
      .cosmology = {.omega_matter = kOmegaMatter, .omega_lambda = 1 - kOmegaMatter, .hubble = kHubbleParameter},
      .units = {.length_cm = kith::io::kMegaparsec},
      .comoving = true,
      .scale_factor = a,
      .redshift = 1 / a - 1};
  const std::int64_t count = std::int64_t{settings.side} * settings.side * settings.side;
  kith::io::writeSnapshotHeader(file, header, count, settings.particleMass());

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
  file.write("/PartType1/Density", densities);
  file.write("/PartType1/GroupIndex", groups);

  const auto label = [&](const std::string& name, kith::io::Quantity quantity, const char* description) {
    kith::io::label(file, "/PartType1/" + name, header, quantity, description);
  };
  label("Coordinates", kith::io::kLength, "Position");
  label("Velocities", {.velocity = 1, .a = 0.5}, "Peculiar velocity over the square root of the scale factor");
  label("ParticleIDs", kith::io::kNumber, "The particle's site on the starting lattice");
  label("Density", {.length = -3, .mass = 1, .a = -3}, "SPH density, from 32 neighbours");
  label("GroupIndex", kith::io::kNumber, "The particle's group in the last catalogue, or -1");
}

}  // namespace nbody
