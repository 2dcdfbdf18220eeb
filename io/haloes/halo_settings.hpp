// All that a user can choose when haloes are found in a snapshot. docs/catalogues.md describes each choice.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/cosmology/background.hpp"
#include "kith/catalogue.hpp"

namespace kith::io {

/// The choice of a field that leaves it out.
inline constexpr const char* kNoField = "none";

/// Replacements for what the file gives. Each is a field's name, `kNoField`, a number (masses only) or empty.
struct FieldChoices {
  /// The mass of every particle, if `masses` gives one.
  std::optional<double> uniformMass() const;

  /// Throws if that is negative or not finite.
  void chooseMasses(const std::string& choice);

  std::string masses;
  std::string velocities;
  std::string ids;
  std::string potentials;
};

enum class Property { spin, shape, vmax, concentration, profiles, apertures };

struct HaloSettings {
  /// Adds one such as "200c". Throws if there is none of that name.
  void addOverdensity(const std::string& name);

  /// Adds one such as "spin", or "all". Throws if there is none of that name.
  void addProperty(const std::string& name);

  /// Radii imply their property.
  bool wants(Property property) const;
  bool wantsProperties() const { return !properties.empty() || !profile_radii.empty() || !apertures.empty(); }

  /// They choose the centres of spheres, unless subhaloes do.
  bool usesPotentials() const { return !subhaloes && (!overdensities.empty() || wantsProperties()); }

  /// Throws if the settings make no sense whatever the file holds. `linking` are the types that link.
  void check(const std::vector<int>& linking) const;

  std::optional<double> b;
  std::optional<double> link_length;
  std::int64_t min_members = CatalogueOptions().min_members;
  std::optional<std::int64_t> min_samples;  ///< Makes the groups DBSCAN's clusters, with the link length as eps.
  std::vector<int> attach;                  ///< Ascending.
  std::optional<AttachRule> attach_rule;    ///< Gadget's by default.
  std::vector<Overdensity> overdensities;
  std::vector<double> observer;

  bool subhaloes = false;
  std::vector<double> softening;  ///< Comoving: one value, or one for each type from 0 on.
  std::optional<double> gravitational_constant;
  std::optional<std::int64_t> density_neighbours;
  std::optional<std::int64_t> link_neighbours;
  std::set<Property> properties;
  std::vector<double> profile_radii;
  std::vector<double> apertures;

  FieldChoices fields;
  SimulationOverrides overrides;

  // A caller that will not show these results saves their time and memory.
  bool velocities = true;
  bool densest = true;
  bool members = true;
  bool member_rows = false;  ///< For a sorted snapshot.
};

}  // namespace kith::io
