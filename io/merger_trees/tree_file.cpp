#include "io/merger_trees/tree_file.hpp"

#include <cmath>

#include "io/arrays/host_arrays.hpp"
#include "io/catalogue/columns.hpp"

namespace kith::io {
namespace {

/// Early catalogues of one run may be empty, or not know their units, so the last one speaks for all.
const Simulation& simulationOf(const Series& series) { return series[series.size() - 1].simulation(); }

std::string pathInTrees(const std::string& column) { return "/TreeHalos/" + column; }

void writeTreeHeader(OutputFile& file, const Series& series, const Forest& forest) {
  file.setAttributes("/Header", {{"Ntrees_ThisFile", forest.treeCount()},
                                 {"Ntrees_Total", forest.treeCount()},
                                 {"Nhalos_ThisFile", series.total()},
                                 {"Nhalos_Total", series.total()},
                                 {"NumFiles", 1},
                                 {"LastSnapShotNr", series.size() - 1}});
}

/// ytree takes the units for granted, and cannot do without h.
std::vector<std::string> writeTreeParameters(OutputFile& file, const Series& series) {
  const Simulation& run = simulationOf(series);
  std::string catalogues;
  for (const StoredCatalogue& catalogue : series) catalogues += (catalogues.empty() ? "" : "\n") + catalogue.path();
  const auto box = std::span(run.box.lengths).first(series[0].dimensions());
  file.setAttributes("/Parameters", {{"command", "trees"},
                                     {"catalogues", catalogues},
                                     {"haloes", series.haloes() == Listing::groups ? "groups" : "subhaloes"},
                                     {"box", std::vector(box.begin(), box.end())},
                                     {"BoxSize", std::ranges::max(box)},
                                     {"ComovingIntegrationOn", run.comoving ? 1 : 0},
                                     {"Omega0", run.cosmology.omega_matter},
                                     {"OmegaLambda", run.cosmology.omega_lambda},
                                     {"HubbleParam", run.cosmology.hubble > 0 ? run.cosmology.hubble : 1}});
  if (run.cosmology.hubble <= 0) file.setParameter("stand_ins", "HubbleParam");
  if (!run.hasUnits())
    return {"the catalogues have no units, but ytree will take them to be Mpc/h, 1e10 Msun/h and km/s"};
  file.setAttributes("/Parameters", {{"UnitLength_in_cm", run.units.length_cm},
                                     {"UnitMass_in_g", run.units.mass_g},
                                     {"UnitVelocity_in_cm_per_s", run.units.velocity_cm_per_s},
                                     {"UnitsPerLittleH", run.units.per_h ? 1 : 0}});
  const auto is = [](double unit, double expected) { return std::abs(unit / expected - 1) < 1e-3; };
  if (is(run.units.length_cm, kMegaparsec) && is(run.units.mass_g, 1e10 * kSolarMass) &&
      is(run.units.velocity_cm_per_s, 1e5) && (run.units.per_h || run.cosmology.hubble == 1)) {
    return {};
  }
  return {
      fmt::format("the trees are in {}, {} and {}, but ytree takes them to be in Mpc/h, 1e10 Msun/h and km/s "
                  "unless it is told, as docs/merger-trees.md shows",
                  run.lengthUnit(), run.massUnit(), run.velocityUnit())};
}

void writeTreeTimes(OutputFile& file, const Series& series) {
  std::vector<double> times;
  std::vector<double> redshifts;
  for (const StoredCatalogue& catalogue : series) {
    times.push_back(catalogue.simulation().time);
    redshifts.push_back(catalogue.simulation().redshift);
  }
  file.writeOnce<double>("/TreeTimes/Time", times);
  file.writeOnce<double>("/TreeTimes/Redshift", redshifts);
  const bool comoving = simulationOf(series).comoving;
  label(file, "/TreeTimes/Time", comoving ? "1" : kUnitsOfInput,
        comoving ? "The scale factor of each SnapNum" : "The time of each SnapNum");
  label(file, "/TreeTimes/Redshift", "1", "The redshift of each SnapNum");
}

}  // namespace

std::vector<std::string> writeTreeTables(comm::Communicator& world, OutputFile& file, const Series& series,
                                         const Forest& forest) {
  writeTreeHeader(file, series, forest);
  writeTreeTimes(file, series);
  file.write("/TreeTable/TreeID", numbered(shareOf(forest.treeCount(), world)));
  file.write<std::int64_t>("/TreeTable/StartOffset", forest.starts());
  file.write<std::int32_t>("/TreeTable/Length",
                           std::vector<std::int32_t>(forest.lengths().begin(), forest.lengths().end()));
  label(file, "/TreeTable/TreeID", "1", "The number of the tree");
  label(file, "/TreeTable/StartOffset", "1", "The tree's first row in /TreeHalos");
  label(file, "/TreeTable/Length", "1", "The number of haloes in the tree");
  return writeTreeParameters(file, series);
}

/// `read(row, i)` gives value `i` of a row.
template <class T, class Read>
void TreeHaloWriter::add(const std::string& name, int width, Read read) {
  const auto dataset = file_.createDataset(pathInTrees(name), datasetTypeOf<T>(), rows_, width == 1 ? kFlat : width);
  columns_.emplace_back([&file = file_, dataset, width, read](const std::vector<TreeRow>& rows) {
    std::vector<T> values;
    values.reserve(rows.size() * width);
    for (const TreeRow& row : rows) {
      for (int i = 0; i < width; ++i) values.push_back(static_cast<T>(read(row, i)));
    }
    file.append(dataset, values.data(), std::ssize(rows));
  });
}

TreeHaloWriter::TreeHaloWriter(comm::Communicator& world, OutputFile& file, const Series& series)
    : file_(file), rows_(shareOf(series.total(), world).count) {
  const auto addNumber = [&]<class T>(const char* name, T TreeRow::* member, const char* description) {
    add<T>(name, 1, [member](const TreeRow& row, int) { return row.*member; });
    label(file, pathInTrees(name), "1", description);
  };
  addNumber("TreeID", &TreeRow::tree, "The number of the halo's tree");
  addNumber("TreeIndex", &TreeRow::index, "The halo's row within its tree");
  addNumber("SnapNum", &TreeRow::snapshot, "The place of the halo's catalogue in order of time, from 0");
  addNumber("SubhaloNr", &TreeRow::number, "The halo's row in its catalogue");
  addNumber("GroupNr", &TreeRow::group, "The row of the halo's group in its catalogue");
  addNumber("SubhaloLen", &TreeRow::length, "The number of the halo's particles");
  if (haveMostBoundIds(series)) {
    add<std::uint64_t>("SubhaloIDMostbound", 1, [](const TreeRow& row, int) { return row.most_bound_id; });
    label(file, pathInTrees("SubhaloIDMostbound"), "1", "The id of the halo's most bound particle");
  }
  for (std::size_t i = 0; i < kPointerColumns.size(); ++i) {
    const PointerColumn& column = kPointerColumns[i];
    add<std::int32_t>(column.name, 1, [i](const TreeRow& row, int) { return row.pointers[i]; });
    label(file, pathInTrees(column.name), "1", fmt::format("The TreeIndex of {}, or -1", column.meaning));
  }
  for (const auto& [column, table, storedName, type] : sharedColumns(series)) {
    const auto read = [first = column.first](const TreeRow& row, int i) { return row.properties[first + i]; };
    type == Scalar::float32 ? add<float>(column.name, column.width, read)
                            : add<double>(column.name, column.width, read);
    const HaloColumn known = columnNamed(storedName == "GroupVel" ? column.name : storedName, {});
    label(file, pathInTrees(column.name), simulationOf(series), known.quantity.value_or(kNumber),
          known.description + (table == series.haloes() ? "" : "; 0 unless the halo is the first of its group"));
  }
}

void TreeHaloWriter::append(const std::vector<TreeRow>& rows) const {
  for (const auto& write : columns_) write(rows);
}

}  // namespace kith::io
