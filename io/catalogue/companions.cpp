#include "io/catalogue/companions.hpp"

#include <map>

#include "io/catalogue/locate_catalogues.hpp"
#include "support/require.hpp"

#if KITH_HAS_HDF5
#include "io/hdf5/copying.hpp"
#endif

namespace kith::io {
namespace {

void linkInto([[maybe_unused]] OutputFile& file, [[maybe_unused]] const std::string& name,
              [[maybe_unused]] const std::string& piece, [[maybe_unused]] const std::string& target) {
#if KITH_HAS_HDF5
  file.edit([&](hid_t id) {
    hdf5::check(H5Lcreate_external(piece.c_str(), target.c_str(), id, name.c_str(), H5P_DEFAULT, H5P_DEFAULT),
                "cannot link " + name);
  });
#endif
}

/// The first row of each type in each piece of the snapshot, which has only one.
void setSnapshotOffsets([[maybe_unused]] OutputFile& file, [[maybe_unused]] std::int64_t types) {
#if KITH_HAS_HDF5
  file.edit([&](hid_t id) {
    constexpr std::string_view kFailure = "cannot write FileOffsets_Snap";
    const std::array<hsize_t, 2> shape{static_cast<hsize_t>(types), 1};
    const hdf5::Handle space(H5Screate_simple(2, shape.data(), nullptr), kFailure);
    const hdf5::Handle attribute(H5Acreate_by_name(id, "Header", "FileOffsets_Snap", H5T_NATIVE_INT64, space,
                                                   H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                                 kFailure);
    hdf5::check(H5Awrite(attribute, H5T_NATIVE_INT64, std::vector<std::int64_t>(types).data()), kFailure);
  });
#endif
}

void copyRunGroups([[maybe_unused]] OutputFile& file, [[maybe_unused]] const std::string& snapshot) {
#if KITH_HAS_HDF5
  file.edit([&](hid_t id) {
    const hdf5::Handle original = hdf5::openForReading(snapshot);
    for (const char* name : {"Code", "Cosmology", "InternalCodeUnits", "Parameters", "Units"}) {
      if (hdf5::exists(original, name)) hdf5::copyObject(original, id, name);
    }
  });
#endif
}

/// SWIFT's name for a column of groups, or else Kith's without its prefix.
std::string swiftNameOf(const std::string& column) {
  static const std::map<std::string, std::string> names{
      {"GroupLen", "Sizes"}, {"GroupMass", "Masses"}, {"GroupCM", "Centres"}, {"GroupExtent", "Radii"}};
  if (const auto known = names.find(column); known != names.end()) return known->second;
  return column.substr(column.starts_with("Group_") ? 6 : 5);
}

void writeSwiftColumn(OutputFile& file, const std::string& name, const HaloColumn& column,
                      const Simulation& simulation) {
  writeColumn(file, "/Groups/" + name, column, simulation);
  const Quantity quantity = column.quantity.value_or(kNumber);
  const auto one = [](double value) { return std::vector{value}; };
  file.setAttributes("/Groups/" + name, {{"Description", column.description},
                                         {"U_L exponent", one(quantity.length + quantity.velocity)},
                                         {"U_M exponent", one(quantity.mass)},
                                         {"U_t exponent", one(-quantity.velocity)},
                                         {"U_I exponent", one(0)},
                                         {"U_T exponent", one(0)},
                                         {"a-scale exponent", one(quantity.a)}});
}

}  // namespace

void writeIllustrisIndex(OutputFile& file, const std::string& piece, const CatalogueContents& contents,
                         CatalogueTotals totals) {
  file.setAttribute("/", kCompanionOf, piece);
  totals.states_subhaloes = true;
  writeCatalogueHeader(file, contents, totals, true);
  file.setAttributes("/Header", {{"FileOffsets_Group", std::vector<std::int64_t>{0, totals.groups}},
                                 {"FileOffsets_Subhalo", std::vector<std::int64_t>{0, totals.subhaloes}}});
  for (const char* table : {"/Group", "/Subhalo"}) linkInto(file, table, piece, table);

  const HaloColumn* const offsets = findColumn(contents.groups, "GroupOffsetType");
  if (offsets == nullptr) return;
  setSnapshotOffsets(file, offsets->values.columns());
  file.createGroup("/Offsets");
  linkInto(file, "/Offsets/Group_SnapByType", piece, "/Group/GroupOffsetType");
  if (!contents.subhaloes.empty()) linkInto(file, "/Offsets/Subhalo_SnapByType", piece, "/Subhalo/SubhaloOffsetType");
}

void writeSwiftCatalogue(OutputFile& file, const std::string& piece, const CatalogueContents& contents,
                         const CatalogueTotals& totals) {
  require(contents.origin.has_value(), "a catalogue for swiftsimio needs its snapshot");
  constexpr std::size_t kSwiftTypes = 7;
  const Simulation& run = contents.simulation;
  file.setAttribute("/", kCompanionOf, piece);
  copyRunGroups(file, contents.origin->snapshot.files[0]);
  file.setAttributes("/Header", {{"OutputType", "FOF"},
                                 {"BoxSize", contents.boxLengths()},
                                 {"Dimension", std::vector{contents.positions().columns()}},
                                 {"Time", std::vector{run.time}},
                                 {"Redshift", std::vector{run.redshift}},
                                 {"Scale-factor", std::vector{run.scale_factor}},
                                 {"NumFilesPerSnapshot", std::vector<std::int64_t>{1}},
                                 {"NumPart_ThisFile", std::vector<std::int64_t>(kSwiftTypes)},
                                 {"NumGroups_ThisFile", std::vector{totals.groups}},
                                 {"NumGroups_Total", std::vector{totals.groups}}});
  for (const HaloColumn& column : contents.groups) writeSwiftColumn(file, swiftNameOf(column.name), column, run);
  // swiftsimio shows only this group of such a file.
  for (const HaloColumn& column : contents.subhaloes) writeSwiftColumn(file, column.name, column, run);
}

}  // namespace kith::io
