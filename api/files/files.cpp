#include "kith/files.hpp"

#include <cmath>
#include <filesystem>

#include "io/arrays/redistribute.hpp"
#include "io/catalogue/catalogue_file.hpp"
#include "io/haloes/halo_settings.hpp"
#include "io/merger_trees/merger_trees.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

io::Simulation simulationOf(const RunInfo& run) {
  const bool cosmological = run.omega_matter > 0;
  require(std::isfinite(run.time) && (!cosmological || run.time > 0),
          "the run's time is {}, but must be finite and, as a scale factor, above 0", run.time);
  const double a = cosmological ? run.time : 1;
  const io::SimulationOverrides units{.unit_length = run.unit_length,
                                      .unit_mass = run.unit_mass,
                                      .unit_velocity = run.unit_velocity,
                                      .units_per_h = run.units_per_h};
  return units.applyTo(
      {.box = run.box,
       .cosmology = {.omega_matter = run.omega_matter, .omega_lambda = run.omega_lambda, .hubble = run.hubble},
       .comoving = cosmological,
       .time = run.time,
       .scale_factor = a,
       .redshift = 1 / a - 1});
}

std::vector<io::Overdensity> overdensitiesOf(const RunInfo& run) {
  require(run.overdensities.empty() || run.omega_matter > 0, "overdensities need the run's omega_matter");
  io::HaloSettings settings;
  for (const std::string& name : run.overdensities) settings.addOverdensity(name);
  return settings.overdensities;
}

io::CatalogueContents contentsOf(comm::Communicator& world, Context context, Catalogue catalogue,
                                 const CatalogueOptions& options, const RunInfo& run) {
  const io::Simulation simulation = simulationOf(run);
  const std::vector<io::Overdensity> overdensities = overdensitiesOf(run);
  require(catalogue.sizes && catalogue.centres, "the catalogue is not one that Tree::catalogue gave");
  require(std::ssize(overdensities) == catalogue.overdensity_radii.columns() &&
              overdensities.size() == options.overdensities.size(),
          "the run names {} overdensities, but the catalogue has {}; take its options from withPhysicsOf",
          overdensities.size(), catalogue.overdensity_radii.columns());
  require(options.scale_factor == simulation.scale_factor,
          "the run's scale factor is {}, but the catalogue's is {}; take its options from withPhysicsOf",
          simulation.scale_factor, options.scale_factor);
  io::forEachStoredArray(catalogue, [&](Array& array) {
    if (array && array.memory() != Memory::host) array = context.copy(array, Memory::host);
  });

  io::CatalogueContents contents = io::contentsOf(catalogue, options, simulation, overdensities);
  contents.group_indices = catalogue.attached_group_indices
                               ? io::spreadEvenly(world, {catalogue.group_indices, catalogue.attached_group_indices})
                               : catalogue.group_indices;
  contents.parameters["snapshot_number"] = run.number;
  if (!run.name.empty()) contents.parameters["run"] = run.name;
  if (!run.snapshot.empty()) contents.parameters["snapshot"] = std::filesystem::absolute(run.snapshot).string();
  if (!run.particle_counts.empty()) contents.parameters["particle_counts"] = run.particle_counts;
  return contents;
}

}  // namespace

CatalogueOptions withPhysicsOf(const RunInfo& run, CatalogueOptions options) {
  const io::Simulation simulation = simulationOf(run);
  options.gravitational_constant = io::gravitationalConstant(simulation);
  options.scale_factor = simulation.scale_factor;
  options.hubble_rate = simulation.comoving ? io::hubbleConstant(simulation) * io::expansionNow(simulation) : 0;
  options.overdensities.clear();
  for (const io::Overdensity& overdensity : overdensitiesOf(run)) {
    options.overdensities.push_back(io::meanMatterDensity(simulation) * overdensity.overMean(simulation));
  }
  return options;
}

WrittenFile writeCatalogue(const Context& context, const std::string& path, const Catalogue& catalogue,
                           const CatalogueOptions& options, const RunInfo& run) {
  comm::Communicator world(context.comm());
  return world.guard([&] {
    require(run.number >= 0, "the output's number is {}, but must not be negative", run.number);
    auto [written, notices] = io::writeCatalogue(world, path, contentsOf(world, context, catalogue, options, run));
    return WrittenFile{std::move(written), std::move(notices)};
  });
}

WrittenFile writeMergerTrees(const Context& context, const std::string& path,
                             const std::vector<std::string>& catalogues) {
  comm::Communicator world(context.comm());
  return world.guard([&] { return WrittenFile{path, io::writeMergerTrees(world, catalogues, path).notices}; });
}

}  // namespace kith
