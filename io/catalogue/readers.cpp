#include "io/catalogue/readers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <limits>

#include "io/arrays/blocks.hpp"
#include "io/arrays/host_arrays.hpp"

namespace kith::io {
namespace {

/// The power of length and mass that a parameter has.
int perHOf(std::string_view parameter) {
  if (parameter.starts_with("density_") && parameter != "density_neighbours") return -2;
  if (parameter == "hubble_rate") return -1;
  constexpr std::array<std::string_view, 4> kLengths{"link_length", "observer", "softening", "apertures"};
  return std::ranges::count(kLengths, parameter) > 0 ? 1 : 0;
}

/// Changes everything from units without h to the same units over h.
void expressPerH(CatalogueContents& contents) {
  Simulation& simulation = contents.simulation;
  const double h = simulation.cosmology.hubble;
  for (HaloTable* table : {&contents.groups, &contents.subhaloes}) {
    for (HaloColumn& column : *table) {
      const int power = column.quantity.value_or(kNumber).perH();
      if (power != 0) column.values = scaled(column.values, std::pow(h, power));
    }
  }
  for (double& length : simulation.box.lengths) length *= h;
  for (auto& [name, value] : contents.parameters) {
    const double factor = std::pow(h, perHOf(name));
    if (auto* number = std::get_if<double>(&value)) *number *= factor;
    if (auto* numbers = std::get_if<std::vector<double>>(&value)) {
      for (double& number : *numbers) number *= factor;
    }
  }
  contents.parameters["box"] = contents.boxLengths();
  contents.parameters["hubble"] = h;
  simulation.units.per_h = true;
}

/// yt's spheres and boxes miss what lies outside [0, L), so this wraps positions into that where the axis is periodic.
void wrapPositions(comm::Communicator& world, CatalogueContents& contents, std::vector<std::string>& notices) {
  bool wrapped = false;
  bool outside = false;
  for (HaloColumn* column : {findColumn(contents.groups, "GroupPos"), findColumn(contents.subhaloes, "SubhaloPos")}) {
    if (column == nullptr) continue;
    column->values = scaled(column->values, 1);  // a copy, since other columns and the caller share the values
    const auto values = column->values.as<double>();
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (values[i] >= 0) continue;
      const double period = contents.simulation.box.lengths.at(i % column->values.columns());
      if (period > 0) values[i] = std::fmod(values[i] + period, period);  // the sum may round to the period
      (period > 0 ? wrapped : outside) = true;
    }
  }
  if (world.any(wrapped)) {
    notices.emplace_back(contents.subhaloes.empty()
                             ? "the folder's GroupPos is wrapped into [0, L), as yt needs; GroupCM is not"
                             : "the folder's GroupPos and SubhaloPos are wrapped into [0, L), as yt needs; the other "
                               "positions are not");
  }
  if (world.any(outside)) {
    notices.emplace_back(
        "yt's spheres and boxes miss groups at negative coordinates; choose among those of all_data()");
  }
}

/// Fills in the box, the cosmology and the velocities where there are none, and returns the names of what it filled.
std::vector<std::string> addStandIns(comm::Communicator& world, CatalogueContents& contents) {
  std::vector<std::string> names;
  const auto standIn = [&](const char* name, double& value, double replacement) {
    if (value > 0) return;
    value = replacement;
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
  };
  // yt takes every axis for periodic. With this period, no image of a group is nearer than the group itself.
  const Array positions = contents.positions();
  const Ranges centres = rangesOf(world, positions);
  const double reach = std::max(std::ranges::max(centres.high), -std::ranges::min(centres.low));
  for (std::int64_t axis = 0; axis < positions.columns(); ++axis) {
    standIn("BoxSize", contents.simulation.box.lengths.at(axis), reach > 0 ? 4 * reach : 1);
  }
  standIn("Omega0", contents.simulation.cosmology.omega_matter, 1);
  standIn("HubbleParam", contents.simulation.cosmology.hubble, 1);
  if (findColumn(contents.groups, "GroupVel") == nullptr) {
    const double unknown = std::numeric_limits<double>::quiet_NaN();
    contents.groups.push_back(columnNamed("GroupVel", filled(positions.rows(), positions.columns(), unknown)));
  }
  return names;
}

/// Whether any rank has an id that a float64 would round. Collective.
bool hasWideIds(comm::Communicator& world, const Array& ids) {
  constexpr std::uint64_t kLastExact = std::uint64_t{1} << std::numeric_limits<double>::digits;
  const auto isWide = [](std::int64_t id) { return static_cast<std::uint64_t>(id) > kLastExact; };
  return world.any(ids && std::ranges::any_of(ids.as<const std::int64_t>(), isWide));
}

}  // namespace

std::vector<std::string> suitToReaders(comm::Communicator& world, CatalogueContents& contents) {
  std::vector<std::string> notices;
  const double h = contents.simulation.cosmology.hubble;
  if (!contents.simulation.units.per_h && h > 0 && h != 1) {
    expressPerH(contents);
    notices.push_back(
        fmt::format("the folder's lengths and masses are multiplied by h = {:g}, since its readers expect "
                    "units over h; {}-o FILE keeps the input's units",
                    h, contents.parameters.contains("sorted_snapshot") ? "the sorted snapshot's are not, and " : ""));
  }
  wrapPositions(world, contents, notices);
  if (const std::vector<std::string> names = addStandIns(world, contents); !names.empty()) {
    contents.parameters["stand_ins"] = fmt::format("{}", fmt::join(names, ","));
    notices.push_back(
        fmt::format("the folder has stand-ins for {}, which yt needs and the input lacks; see --box, "
                    "--omega-matter and --hubble",
                    fmt::join(names, ", ")));
  }
  if (hasWideIds(world, contents.member_ids)) {
    notices.emplace_back("yt rounds ids above 2^53, as some of these are; read /IDs/ID with h5py");
  }
  return notices;
}

std::vector<std::string> noteNegativeIds(comm::Communicator& world, CatalogueContents& contents) {
  std::atomic<bool> anyNegative = false;
  forEachBlock(world.hostShare().threads, contents.member_ids.rows(), [&](Rows block) {
    if (std::ranges::min(rowsOf(contents.member_ids, block).as<const std::int64_t>()) < 0) anyNegative = true;
  });
  if (!world.any(anyNegative)) return {};
  const std::string notice =
      "some ids are negative, or at least 2^63; /IDs/ID is unsigned, so cast it to int64 to get negative ones back";
  Attribute& recorded = contents.parameters["notices"];
  const auto* earlier = std::get_if<std::string>(&recorded);
  if (earlier == nullptr) {
    recorded = notice;
  } else if (!earlier->ends_with(notice)) {
    recorded = fmt::format("{}\n{}", *earlier, notice);
  }
  return {notice};
}

std::vector<std::string> noticeOfNamesake(const std::string& path) {
  const std::filesystem::path file(path);
  const std::string name = file.filename();
  const std::filesystem::path firstPiece =
      file.parent_path() / (name.substr(0, name.find('.')) + ".0" + file.extension().string());
  if (std::error_code ignored; firstPiece.filename() == name || !std::filesystem::exists(firstPiece, ignored))
    return {};
  return {fmt::format("yt.load takes {} for a piece of {}, and would read that file's groups; choose another name",
                      path, firstPiece.string())};
}

}  // namespace kith::io
