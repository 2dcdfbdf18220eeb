#include "io/catalogue/catalogue_piece.hpp"

#include <algorithm>
#include <cmath>

#include "io/arrays/host_arrays.hpp"
#include "io/output/gadget_header.hpp"

namespace kith::io {
namespace {

/// The groups' columns and those that readers expect beside them.
HaloTable storedGroups(const CatalogueContents& contents) {
  HaloTable table = contents.groups;
  if (findColumn(table, "GroupNsubs") != nullptr) return table;
  const std::int64_t rows = contents.positions().rows();
  table.push_back(columnNamed("GroupNsubs", filled<std::int32_t>(rows, 1, 0)));
  table.push_back(columnNamed("GroupFirstSub", filled<std::int32_t>(rows, 1, -1)));
  return table;
}

HaloTable storedSubhaloes(const CatalogueContents& contents) {
  HaloTable table = contents.subhaloes;
  const HaloColumn* const groups = findColumn(contents.subhaloes, "SubhaloGroupNr");
  if (groups != nullptr && findColumn(table, "SubhaloGrNr") == nullptr) {
    table.push_back(columnNamed("SubhaloGrNr", groups->values));
  }
  return table;
}

}  // namespace

void writeColumn(OutputFile& file, const std::string& name, const HaloColumn& column, const Simulation& simulation,
                 bool withRows) {
  const Array& values = column.values;
  const bool holdsIds = values.type() == Scalar::int64 && (column.name == "ID" || column.member == "most_bound_ids");
  const DatasetType type = holdsIds ? DatasetType::uint64 : datasetTypeOf(values.type());
  const std::int64_t rows = withRows ? values.rows() : 0;
  file.append(file.createDataset(name, type, rows, column.scalar ? kFlat : values.columns()), values.data(), rows);
  if (column.quantity) {
    label(file, name, simulation, *column.quantity, column.description);
  } else {
    label(file, name, kUnitsOfInput, column.description);
  }
}

void writeCatalogueHeader(OutputFile& file, const CatalogueContents& contents, const CatalogueTotals& totals,
                          bool withRows) {
  const auto set = [&](const std::string& name, const Attribute& value) { file.setAttribute("/Header", name, value); };
  const auto setCount = [&](const std::string& name, std::int64_t total) {
    set(name + "_ThisFile", withRows ? total : std::int64_t{0});
    set(name + "_Total", total);
  };
  setCount("Ngroups", totals.groups);
  setCount("Nids", totals.members);
  if (totals.states_subhaloes) {
    setCount("Nsubgroups", totals.subhaloes);
    setCount("Nsubhalos", totals.subhaloes);
  } else {
    set("Nsubgroups_ThisFile", withRows ? totals.subhaloes : std::int64_t{0});  // yt needs this one
  }
  set("NumFiles", totals.pieces);
  const std::vector<double> box = contents.boxLengths();
  set("BoxSize", std::ranges::count(box, box[0]) == std::ssize(box) ? Attribute(box[0]) : box);
  writeSimulationHeader(file, contents.simulation);
  // Readers take the scale factor from the redshift, which an input may give rounded, or without being cosmological.
  const double a = contents.simulation.scale_factor;
  if (std::abs(a * (1 + contents.simulation.redshift) - 1) > 1e-9) set("Redshift", 1 / a - 1);
}

void writeCataloguePiece(OutputFile& file, const CatalogueContents& contents, const CatalogueTotals& totals,
                         bool withRows) {
  writeCatalogueHeader(file, contents, totals, withRows);
  file.setAttributes("/Parameters", contents.parameters);
  const auto write = [&](const std::string& group, const HaloColumn& column) {
    if (column.values) writeColumn(file, group + column.name, column, contents.simulation, withRows);
  };
  for (const HaloColumn& column : storedGroups(contents)) write("/Group/", column);
  file.createGroup("/Subhalo");
  for (const HaloColumn& column : storedSubhaloes(contents)) write("/Subhalo/", column);
  write("/IDs/", {"ID", contents.member_ids, kNumber, "Ids of the members, group after group"});
  write("/Particles/", {"GroupIndex", contents.group_indices, kNumber,
                        "Row in /Group, or -1, of each linking and attached particle, in the input's order"});
}

}  // namespace kith::io
