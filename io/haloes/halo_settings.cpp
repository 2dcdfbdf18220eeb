#include "io/haloes/halo_settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "io/snapshot/snapshot.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

/// In the order of `Property`.
constexpr std::array<std::string_view, 6> kPropertyNames{"spin",          "shape",    "vmax",
                                                         "concentration", "profiles", "apertures"};

void requirePositive(const std::vector<double>& values, const char* option) {
  for (const double value : values) {
    require(value > 0 && std::isfinite(value), "{} must be above 0 and finite, not {}", option, value);
  }
}

void requireAscending(const std::vector<double>& radii, const char* option) {
  requirePositive(radii, option);
  require(std::ranges::adjacent_find(radii, std::greater_equal()) == radii.end(), "{} must ascend", option);
}

}  // namespace

std::optional<double> FieldChoices::uniformMass() const {
  if (masses == kNoField) return 1;
  char* end = nullptr;
  const double value = std::strtod(masses.c_str(), &end);
  return !masses.empty() && *end == '\0' ? std::optional(value) : std::nullopt;
}

void FieldChoices::chooseMasses(const std::string& choice) {
  masses = choice;
  const double mass = uniformMass().value_or(0);
  require(mass >= 0 && std::isfinite(mass), "a mass must be finite and not negative, but is {}", choice);
}

void HaloSettings::addOverdensity(const std::string& name) {
  const std::optional<Overdensity> overdensity = Overdensity::parse(name);
  require(overdensity.has_value(), "'{}' is not an overdensity such as 200c, 200m or vir", name);
  if (std::ranges::count(overdensities, *overdensity) == 0) overdensities.push_back(*overdensity);
}

void HaloSettings::addProperty(const std::string& name) {
  require(name == "all" || std::ranges::count(kPropertyNames, name) > 0, "'{}' is not one of the properties {}, or all",
          name, fmt::join(kPropertyNames, ", "));
  for (std::size_t i = 0; i < kPropertyNames.size(); ++i) {
    if (name == "all" || name == kPropertyNames[i]) properties.insert(static_cast<Property>(i));
  }
}

bool HaloSettings::wants(Property property) const {
  return properties.contains(property) || (property == Property::profiles && !profile_radii.empty()) ||
         (property == Property::apertures && !apertures.empty());
}

void HaloSettings::check(const std::vector<int>& linking) const {
  require(!b || !link_length, "give either -b or --link-length, not both");
  require(b.value_or(0) >= 0, "-b must not be negative");
  for (const int type : attach) {
    require(type >= 0 && type < kMaxTypes, "particle types run from 0 to {}, so there is no type {}", kMaxTypes - 1,
            type);
    require(std::ranges::count(linking, type) == 0, "type {} links, so it cannot also be in --attach", type);
  }
  overrides.applyTo({});
  requirePositive(softening, "--softening");
  if (gravitational_constant) requirePositive({*gravitational_constant}, "--gravitational-constant");
  require(density_neighbours.value_or(2) >= 2, "--density-neighbours must be at least 2");
  require(link_neighbours.value_or(2) >= 2, "--link-neighbours must be at least 2");
  requireAscending(profile_radii, "--profile-radii");
  requireAscending(apertures, "--apertures");
  require(fields.velocities != kNoField || !(subhaloes || wants(Property::spin)),
          "{} need velocities, so they cannot go with --velocities none", subhaloes ? "subhaloes" : "spins");
}

}  // namespace kith::io
