#include "io/catalogue/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "io/arrays/host_arrays.hpp"

namespace kith::io {
namespace {

/// `by_sphere` stands for a column for each overdensity, whose name follows the kind's.
enum class Form { scalar, row, by_sphere };

template <class Table>
struct Kind {
  std::string_view name;
  const char* member;
  Array Table::* values;
  Form form;
  std::optional<Quantity> quantity;
  const char* description;
};

using enum Form;
constexpr Quantity kSpin{.length = 1, .velocity = 1};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KITH_OF_GROUP(member) #member, &Catalogue::member
#define KITH_OF_SUBHALO(member) #member, &Subhaloes::member
// NOLINTEND(bugprone-macro-parentheses)

// In the order of a CSV table, in which new columns go last.
// clang-format off
constexpr Kind<Catalogue> kGroupKinds[]{
    {"GroupLen", KITH_OF_GROUP(sizes), scalar, kNumber, "Number of members"},
    {"GroupMass", KITH_OF_GROUP(masses), scalar, kMass, "Mass of the members"},
    {"GroupPos", KITH_OF_GROUP(positions), row, kLength,
     "Position of the first subhalo if there is one, and otherwise the centre of mass"},
    {"GroupVel", KITH_OF_GROUP(velocities), row, Quantity{.velocity = 1, .a = -1},
     "Mean peculiar velocity times the scale factor"},
    {"GroupVelDisp", KITH_OF_GROUP(velocity_dispersions), scalar, kVelocity,
     "One-dimensional dispersion of the peculiar velocities"},
    {"GroupInertiaRadius", KITH_OF_GROUP(inertia_radii), scalar, kLength,
     "Root mean square distance from the centre of mass"},
    {"GroupExtent", KITH_OF_GROUP(extents), scalar, kLength, "Distance from the centre of mass to the farthest member"},
    {"GroupDensestPos", KITH_OF_GROUP(densest_positions), row, kLength, "Position of the densest linking particle"},
    {"GroupRadialVel", KITH_OF_GROUP(radial_velocities), scalar, kVelocity,
     "Mean peculiar velocity away from the observer"},
    {"GroupAscale", KITH_OF_GROUP(means), scalar, kNumber, "Mean scale factor of the members"},
    {"GroupOverdensityPos", KITH_OF_GROUP(overdensity_centres), row, kLength, "Centre of the spheres and profiles"},
    {"Group_M_", KITH_OF_GROUP(overdensity_masses), by_sphere, kMass, "Mass of all particles in the sphere"},
    {"Group_R_", KITH_OF_GROUP(overdensity_radii), by_sphere, kLength, "Radius of the sphere"},
    {"GroupCM", KITH_OF_GROUP(centres), row, kLength, "Centre of mass"},
    {"GroupPercolating", KITH_OF_GROUP(percolating), scalar, kNumber,
     "Bit 0, 1 or 2 is set if the group covers the whole of periodic axis x, y or z"},
    {"GroupLenType", KITH_OF_GROUP(sizes_by_type), row, kNumber, "Number of members of each type"},
    {"GroupMassType", KITH_OF_GROUP(masses_by_type), row, kMass, "Mass of the members of each type"},
    {"GroupOffset", KITH_OF_GROUP(offsets), scalar, kNumber, "Where the members start in /IDs/ID"},
    {"GroupNsubs", KITH_OF_GROUP(subhalo_counts), scalar, kNumber, "Number of subhaloes"},
    {"GroupFirstSub", KITH_OF_GROUP(first_subhaloes), scalar, kNumber, "Row of the first subhalo, or -1"},
    {"GroupSpin", KITH_OF_GROUP(spins), row, kSpin, "Angular momentum about the centre of mass, over the mass"},
    {"Group_Lambda_", KITH_OF_GROUP(spin_parameters), by_sphere, kNumber,
     "Bullock's spin parameter of the members in the sphere"},
    {"Group_C_", KITH_OF_GROUP(concentrations), by_sphere, kNumber, "NFW concentration of the sphere"},
    {"GroupAxisRatios", KITH_OF_GROUP(axis_ratios), row, kNumber, "b/a and c/a of the members"},
    {"GroupAxes", KITH_OF_GROUP(axes), row, kNumber, "Unit vectors along the major, intermediate and minor axes"},
    {"GroupVmax", KITH_OF_GROUP(vmax), scalar, kVelocity, "Greatest circular velocity of the members"},
    {"GroupVmaxRad", KITH_OF_GROUP(vmax_radii), scalar, kPhysicalLength, "Physical radius of GroupVmax"},
    {"GroupMassProfile", KITH_OF_GROUP(profiles), row, kMass,
     "Mass of all particles within each of the profile_radii in /Parameters, times the radius of the first sphere"},
    {"GroupApertureMass", KITH_OF_GROUP(aperture_masses), row, kMass,
     "Mass of the members within each of the physical apertures in /Parameters"},
    {"GroupApertureMassType", KITH_OF_GROUP(aperture_masses_by_type), row, kMass,
     "Mass of the members of each type within the first aperture, then within the second, and so on"},
    {"GroupMeans", "means", nullptr, row, std::nullopt, "Means of the values that the program gave for each particle"},
    {"GroupOffsetType", "", nullptr, row, kNumber, "First row of each type in the sorted snapshot"},
};

constexpr Kind<Subhaloes> kSubhaloKinds[]{
    {"SubhaloLen", KITH_OF_SUBHALO(sizes), scalar, kNumber, "Number of members, without those of substructure"},
    {"SubhaloMass", KITH_OF_SUBHALO(masses), scalar, kMass, "Mass of the members"},
    {"SubhaloPos", KITH_OF_SUBHALO(positions), row, kLength, "Position of the member of lowest potential"},
    {"SubhaloCM", KITH_OF_SUBHALO(centres), row, kLength, "Centre of mass"},
    {"SubhaloVel", KITH_OF_SUBHALO(velocities), row, kVelocity, "Mean peculiar velocity"},
    {"SubhaloVelDisp", KITH_OF_SUBHALO(velocity_dispersions), scalar, kVelocity,
     "One-dimensional velocity dispersion, with the Hubble flow"},
    {"SubhaloSpin", KITH_OF_SUBHALO(spins), row, kSpin, "Angular momentum about the centre of mass, over the mass"},
    {"SubhaloVmax", KITH_OF_SUBHALO(vmax), scalar, kVelocity, "Greatest circular velocity"},
    {"SubhaloVmaxRad", KITH_OF_SUBHALO(vmax_radii), scalar, kPhysicalLength, "Physical radius of SubhaloVmax"},
    {"SubhaloHalfmassRad", KITH_OF_SUBHALO(half_mass_radii), scalar, kPhysicalLength,
     "Physical radius that holds half the mass"},
    {"SubhaloIDMostbound", KITH_OF_SUBHALO(most_bound_ids), scalar, kNumber, "Id of the member of lowest energy"},
    {"SubhaloGroupNr", KITH_OF_SUBHALO(groups), scalar, kNumber, "Row of the subhalo's group"},
    {"SubhaloRankInGr", KITH_OF_SUBHALO(ranks), scalar, kNumber, "Place among the group's subhaloes, from 0"},
    {"SubhaloParentRank", KITH_OF_SUBHALO(parent_ranks), scalar, kNumber,
     "Place in the group of the innermost subhalo round this one, or 0"},
    {"SubhaloLenType", KITH_OF_SUBHALO(sizes_by_type), row, kNumber, "Number of members of each type"},
    {"SubhaloMassType", KITH_OF_SUBHALO(masses_by_type), row, kMass, "Mass of the members of each type"},
    {"SubhaloHalfmassRadType", KITH_OF_SUBHALO(half_mass_radii_by_type), row, kPhysicalLength,
     "Physical radius that holds half the mass of each type"},
    {"SubhaloOffset", KITH_OF_SUBHALO(offsets), scalar, kNumber, "Where the members start in /IDs/ID"},
    {"Subhalo_M_", KITH_OF_SUBHALO(overdensity_masses), by_sphere, kMass, "Mass of the members in the sphere"},
    {"Subhalo_R_", KITH_OF_SUBHALO(overdensity_radii), by_sphere, kLength, "Radius of the members' sphere"},
    {"Subhalo_Lambda_", KITH_OF_SUBHALO(spin_parameters), by_sphere, kNumber,
     "Bullock's spin parameter of the members in the sphere"},
    {"Subhalo_C_", KITH_OF_SUBHALO(concentrations), by_sphere, kNumber, "NFW concentration of the sphere"},
    {"SubhaloAxisRatios", KITH_OF_SUBHALO(axis_ratios), row, kNumber, "b/a and c/a of the members"},
    {"SubhaloAxes", KITH_OF_SUBHALO(axes), row, kNumber, "Unit vectors along the major, intermediate and minor axes"},
    {"SubhaloMassProfile", KITH_OF_SUBHALO(profiles), row, kMass,
     "Mass of the members within each of the profile_radii in /Parameters, times the radius of the first sphere"},
    {"SubhaloApertureMass", KITH_OF_SUBHALO(aperture_masses), row, kMass,
     "Mass of the members within each of the physical apertures in /Parameters"},
    {"SubhaloApertureMassType", KITH_OF_SUBHALO(aperture_masses_by_type), row, kMass,
     "Mass of the members of each type within the first aperture, then within the second, and so on"},
    {"SubhaloGrNr", "groups", nullptr, scalar, kNumber, "SubhaloGroupNr, under the name that AREPO gives it"},
    {"SubhaloOffsetType", "", nullptr, row, kNumber, "First row of each type in the sorted snapshot"},
};
// clang-format on

#undef KITH_OF_GROUP
#undef KITH_OF_SUBHALO

template <class Table>
HaloColumn columnOfKind(const Kind<Table>& kind, const Array& values, const std::string& sphere = {}) {
  return {std::string(kind.name) + sphere,
          values,
          kind.quantity,
          sphere.empty() ? kind.description : fmt::format("{} of overdensity {}", kind.description, sphere),
          kind.form != row && values.columns() == 1,
          kind.member,
          sphere};
}

template <class Table>
HaloTable columnsOf(const Table& haloes, std::span<const Kind<Table>> kinds, const std::vector<Overdensity>& spheres) {
  const auto isThere = [&](const Kind<Table>& kind) { return kind.values != nullptr && haloes.*kind.values; };
  HaloTable table;
  for (auto kind = kinds.begin(); kind != kinds.end();) {
    // Adjacent kinds that go by sphere take turns, as in M, R, M, R.
    const auto others = std::find_if(kind, kinds.end(), [](const Kind<Table>& each) { return each.form != by_sphere; });
    for (int i = 0; i < std::ssize(spheres); ++i) {
      for (const Kind<Table>& each : std::span(kind, others)) {
        if (isThere(each))
          table.push_back(columnOfKind(each, pickColumns(haloes.*each.values, {i}), spheres[i].name()));
      }
    }
    if (others == kinds.end()) break;
    if (isThere(*others)) table.push_back(columnOfKind(*others, haloes.*others->values));
    kind = others + 1;
  }
  return table;
}

template <class Table>
std::optional<HaloColumn> knownColumn(std::span<const Kind<Table>> kinds, const std::string& name,
                                      const Array& values) {
  for (const Kind<Table>& kind : kinds) {
    const bool matches = kind.form == by_sphere ? name.starts_with(kind.name) : name == kind.name;
    if (matches) return columnOfKind(kind, values, name.substr(kind.name.size()));
  }
  return std::nullopt;
}

}  // namespace

const HaloColumn* findColumn(const HaloTable& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &HaloColumn::name);
  return found == table.end() ? nullptr : &*found;
}

HaloColumn* findColumn(HaloTable& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &HaloColumn::name);
  return found == table.end() ? nullptr : &*found;
}

HaloColumn columnNamed(const std::string& name, const Array& values) {
  if (auto column = knownColumn<Catalogue>(kGroupKinds, name, values)) return *column;
  if (auto column = knownColumn<Subhaloes>(kSubhaloKinds, name, values)) return *column;
  return {name, values, std::nullopt, "The input's " + name, values.columns() == 1};
}

HaloTable groupTable(const Catalogue& catalogue, const CatalogueOptions& options, double scaleFactor,
                     const std::vector<Overdensity>& overdensities) {
  Catalogue stored = catalogue;
  if (!stored.positions) stored.positions = catalogue.centres;
  stored.velocities = scaled(catalogue.velocities, options.velocity_factor * scaleFactor);
  stored.velocity_dispersions = scaled(catalogue.velocity_dispersions, options.velocity_factor);
  stored.radial_velocities = scaled(catalogue.radial_velocities, options.velocity_factor);
  const Array otherMeans = options.observer.empty() ? std::exchange(stored.means, {}) : Array();
  HaloTable table = columnsOf<Catalogue>(stored, kGroupKinds, overdensities);
  if (otherMeans) table.push_back(columnNamed("GroupMeans", otherMeans));
  return table;
}

HaloTable subhaloTable(const Subhaloes& subhaloes, const std::vector<Overdensity>& overdensities) {
  return columnsOf<Subhaloes>(subhaloes, kSubhaloKinds, overdensities);
}

void forEachStoredArray(Catalogue& catalogue, const std::function<void(Array&)>& change) {
  for (const Kind<Catalogue>& kind : kGroupKinds) {
    if (kind.values != nullptr) change(catalogue.*kind.values);
  }
  for (const Kind<Subhaloes>& kind : kSubhaloKinds) {
    if (kind.values != nullptr) change(catalogue.subhaloes.*kind.values);
  }
  for (Array* list : {&catalogue.member_ids, &catalogue.group_indices, &catalogue.attached_group_indices})
    change(*list);
}

}  // namespace kith::io
