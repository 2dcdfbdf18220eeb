#include "io/merger_trees/series.hpp"

#include <cmath>
#include <filesystem>
#include <set>

#include "io/catalogue/locate_catalogues.hpp"

namespace kith::io {
namespace {

/// The first piece of each catalogue, each ended by a null. A pattern such as groups_*/* names every piece of a
/// catalogue, so different files may stand for the same one.
std::string listCatalogues(const std::vector<std::string>& names) {
  namespace fs = std::filesystem;
  std::map<fs::path, std::set<fs::path>> namedBy;
  std::string list;
  for (const std::string& name : names) {
    for (const std::string& first : requireCataloguesAt(name)) {
      std::set<fs::path>& files = namedBy[fs::weakly_canonical(first)];
      if (files.empty()) list += first + '\0';
      require(files.insert(fs::weakly_canonical(fs::is_regular_file(name) ? name : first)).second,
              "the catalogue {} is given twice", first);
    }
  }
  return list;
}

/// Values may have been stored in single precision.
bool areClose(double a, double b) { return std::abs(a - b) <= 1e-6 * std::max(std::abs(a), std::abs(b)); }

/// What does not change during a run. A catalogue need not give all of it.
std::map<std::string, double> constantsOf(const StoredCatalogue& catalogue) {
  const Simulation& run = catalogue.simulation();
  std::map<std::string, double> constants{{"number of dimensions", catalogue.dimensions()}};
  for (int axis = 0; axis < max_dimensions; ++axis) {
    constants[axis == 0 ? "box" : fmt::format("box length on axis {}", axis + 1)] = run.box.lengths.at(axis);
  }
  if (run.cosmology.omega_matter > 0) {
    constants.insert({{"Omega_m", run.cosmology.omega_matter}, {"Omega_Lambda", run.cosmology.omega_lambda}});
  }
  if (run.cosmology.hubble > 0) constants["h"] = run.cosmology.hubble;
  if (run.units.stored) {
    constants.insert({{"unit of length", run.units.length_cm},
                      {"unit of mass", run.units.mass_g},
                      {"unit of velocity", run.units.velocity_cm_per_s}});
  }
  if (const std::optional<double> seed = catalogue.parameters().number("Seed")) constants["random seed"] = *seed;
  return constants;
}

}  // namespace

Series::Series(comm::Communicator& world, const std::vector<std::string>& names, bool groups) {
  require(!names.empty(), "merger trees need at least one catalogue");
  const std::string list = world.broadcast(world.rank() == 0 ? listCatalogues(names) : "", 0);
  for (std::size_t at = 0; at < list.size(); at = list.find('\0', at) + 1) {
    const StoredCatalogue& catalogue = catalogues_.emplace_back(world, list.c_str() + at);
    catalogue.requireMembers();
    if (!std::isfinite(catalogue.simulation().time)) refuse(catalogue.path(), "its Time is not a number");
  }
  std::ranges::stable_sort(catalogues_, {}, [](const StoredCatalogue& one) { return one.simulation().time; });
  requireOneRun();
  chooseHaloes(groups);
  checkIds();
  noteSettings();

  firstNodes_.resize(size());
  for (int snapshot = size() - 2; snapshot >= 0; --snapshot) {
    firstNodes_[snapshot] = firstNodes_[snapshot + 1] + count(snapshot + 1);
  }
}

void Series::requireOneRun() const {
  std::map<std::string, std::pair<double, const StoredCatalogue*>> known;
  for (const StoredCatalogue& catalogue : catalogues_) {
    const StoredCatalogue& first = catalogues_.front();
    require(
        catalogue.simulation().units.per_h == first.simulation().units.per_h ||
            catalogue.simulation().cosmology.hubble == 1 || first.simulation().cosmology.hubble == 1,
        "only one of {} and {} has its units over h; if they are of one run, write both as folders or both as files",
        first.path(), catalogue.path());
    for (const auto& [name, value] : constantsOf(catalogue)) {
      const auto& [expected, source] = known.try_emplace(name, value, &catalogue).first->second;
      require(name == "random seed" ? value == expected : areClose(value, expected),
              "{} and {} are of different runs: their {} differs, {:.9g} and {:.9g}", source->path(), catalogue.path(),
              name, expected, value);
    }
  }
  for (int snapshot = 1; snapshot < size(); ++snapshot) {
    const StoredCatalogue& earlier = catalogues_[snapshot - 1];
    const StoredCatalogue& later = catalogues_[snapshot];
    const std::string runs[] = {earlier.parameters().text("run"), later.parameters().text("run")};
    require(runs[0].empty() || runs[1].empty() || runs[0] == runs[1], "{} and {} are of different runs, '{}' and '{}'",
            earlier.path(), later.path(), excerpt(runs[0]), excerpt(runs[1]));
    const double time = later.simulation().time;
    require(std::abs(time - earlier.simulation().time) > 1e-12 * std::abs(time),
            "{} and {} are of the same time, {:.9g}; give each snapshot once{}", earlier.path(), later.path(), time,
            time == 0 ? ", and if the snapshots store no time, give 'kith fof' their --redshift" : "");
  }
}

void Series::chooseHaloes(bool groups) {
  const auto found =
      std::ranges::find_if(catalogues_, [](const auto& one) { return one.count(Listing::subhaloes) > 0; });
  if (groups || found == catalogues_.end()) return;
  haloes_ = Listing::subhaloes;
  for (const StoredCatalogue& catalogue : catalogues_) {
    require(catalogue.hasSubhaloes() || catalogue.count(Listing::groups) == 0,
            "{} has subhaloes, but {} was made without; make it with --subhaloes, or link the groups with --groups",
            found->path(), catalogue.path());
  }
}

void Series::checkIds() {
  const auto byRows = std::ranges::find_if(catalogues_, &StoredCatalogue::idsAreRows);
  if (byRows == catalogues_.end() || size() < 2) return;
  for (const StoredCatalogue& catalogue : catalogues_) {
    require(catalogue.idsAreRows(),
            "{} has particle ids, but {} has only the particles' rows, so they cannot be linked", catalogue.path(),
            byRows->path());
    require(catalogue.parameters().numbers("particle_counts") == byRows->parameters().numbers("particle_counts"),
            "{} and {} have no particle ids, and rows cannot stand in for them, since the numbers of particles differ",
            byRows->path(), catalogue.path());
  }
  notices_.emplace_back(
      "the catalogues have no particle ids, so the trees are right only if each particle keeps its row in all "
      "snapshots");
}

void Series::noteSettings() {
  for (const char* name : {"b", "min_members", "types"}) {
    const auto differ = [&](const StoredCatalogue& one, const StoredCatalogue& next) {
      const std::vector<double> values[] = {one.parameters().numbers(name), next.parameters().numbers(name)};
      return !values[0].empty() && !values[1].empty() && values[0] != values[1];
    };
    if (const auto found = std::ranges::adjacent_find(catalogues_, differ); found != catalogues_.end()) {
      notices_.push_back(
          fmt::format("{} and {} were made with different settings of {}", found[0].path(), found[1].path(), name));
    }
  }
}

int Series::snapshotOf(std::int64_t node) const {
  return static_cast<int>(std::ranges::lower_bound(firstNodes_, node, std::greater()) - firstNodes_.begin());
}

}  // namespace kith::io
