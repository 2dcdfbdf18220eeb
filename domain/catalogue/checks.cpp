#include <cmath>

#include "domain/catalogue/catalogue.hpp"
#include "domain/clusters/dbscan.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

constexpr int kMostTypes = 16;
constexpr i64 kMostRadii = 1024;

void checkFields(const Runtime& runtime, const ParticleFields& fields, i64 count, const std::string& whose) {
  const auto check = [&](const Field& field, int width, Values values, const char* name) {
    checkField(runtime, field, count, width, values, (whose + name).c_str());
  };
  check(fields.masses, 1, Values::real, "masses");
  check(fields.velocities, 0, Values::real, "velocities");
  check(fields.ids, 1, Values::integer, "ids");
  check(fields.types, 1, Values::integer, "types");
  check(fields.potentials, 1, Values::real, "potentials");
  check(fields.values, 0, Values::real, "values");
  check(fields.softenings, 1, Values::real, "softenings");
  check(fields.internal_energies, 1, Values::real, "internal energies");
  check(fields.candidates, 0, Values::integer, "candidates");
}

void requireAlike(const ParticleFields& linking, const ParticleFields& attached) {
  const auto check = [&](Field ParticleFields::* field, const char* name) {
    require((linking.*field).width == (attached.*field).width,
            "the {} must be given alike for linking and attached particles, but have {} and {} values each", name,
            (linking.*field).width, (attached.*field).width);
  };
  check(&ParticleFields::velocities, "velocities");
  check(&ParticleFields::ids, "ids");
  check(&ParticleFields::potentials, "potentials");
  check(&ParticleFields::values, "values");
  check(&ParticleFields::candidates, "candidates");
}

void checkPositive(double value, const char* name) {
  require(value > 0 && std::isfinite(value), "{} must be positive and finite, not {}", name, value);
}

void checkRadii(const std::vector<double>& radii, const char* name) {
  require(std::ssize(radii) <= kMostRadii, "there are {} {}, but the limit is {}", radii.size(), name, kMostRadii);
  double last = 0;
  for (const double radius : radii) {
    require(radius > 0 && std::isfinite(radius), "the {} must be positive and finite, but one is {}", name, radius);
    require(radius > last, "the {} must ascend, but {} follows {}", name, radius, last);
    last = radius;
  }
}

void requireVelocities(const CatalogueOptions& options, const char* what) {
  const int components = options.fields.velocities.width;
  require(components > 0, "{} need velocities, but none were given", what);
  require(components == 3, "{} need velocities of 3 components, not {}", what, components);
}

void requireGravity(const CatalogueOptions& options, const char* what) {
  require(options.gravitational_constant > 0,
          "{} need gravitational_constant, in the units of the positions, masses and peculiar velocities", what);
}

void checkPhysics(const CatalogueOptions& options) {
  if (options.gravitational_constant != 0) checkPositive(options.gravitational_constant, "gravitational_constant");
  checkPositive(options.scale_factor, "scale_factor");
  checkPositive(options.velocity_factor, "velocity_factor");
  require(std::isfinite(options.hubble_rate), "hubble_rate must be finite, not {}", options.hubble_rate);
}

void checkSubhaloes(const CatalogueOptions& options, int dimensions) {
  require(options.subhaloes || !options.fields.candidates, "candidates were given, but subhaloes were not asked for");
  if (!options.subhaloes) return;
  require(dimensions == 3, "subhaloes need 3 dimensions, but the points have {}", dimensions);
  requireVelocities(options, "subhaloes");
  requireGravity(options, "subhaloes");

  const i64 lengths = std::ssize(options.softening);
  require(lengths > 0 || options.fields.softenings,
          "subhaloes need a softening length: give softening, or softenings for each point");
  require(lengths > 0 || !options.attached || options.attached->fields.softenings,
          "the attached particles need a softening length too: give softening, or softenings for each of them");
  require(lengths <= 1 || lengths == options.type_count,
          "softening has {} values; give one, or one for each of the {} types", lengths, options.type_count);
  for (const double length : options.softening) checkPositive(length, "softening");

  require(options.density_neighbours >= 2, "density_neighbours must be at least 2, not {}", options.density_neighbours);
  require(options.link_neighbours >= 2, "link_neighbours must be at least 2, not {}", options.link_neighbours);
}

void checkProperties(const CatalogueOptions& options, int dimensions) {
  const auto asksFor = [&](bool asked, const char* what) {
    require(!asked || dimensions == 3, "{} need 3 dimensions, but the points have {}", what, dimensions);
    return asked;
  };
  const bool spheres = !options.overdensities.empty();
  if (asksFor(options.spin, "spins")) {
    requireVelocities(options, "spins");
    if (spheres) requireGravity(options, "spin parameters");
  }
  asksFor(options.shape, "shapes");
  if (asksFor(options.vmax, "circular velocities")) requireGravity(options, "circular velocities");
  if (asksFor(options.concentration, "concentrations")) {
    require(spheres, "concentrations are those of overdensity spheres, so they need overdensities");
  }
  if (asksFor(!options.profile_radii.empty(), "profiles")) {
    require(spheres, "profile_radii are multiples of the first overdensity radius, so they need overdensities");
  }
  asksFor(!options.apertures.empty(), "apertures");
  checkRadii(options.profile_radii, "profile_radii");
  checkRadii(options.apertures, "apertures");
}

}  // namespace

void checkOptions(const Runtime& runtime, const CatalogueOptions& options, const TreeFacts& tree) {
  const int dimensions = tree.kind.dimensions;
  checkLength(options.link_length, "link length");
  checkMinSamples(options.min_samples);
  require(options.min_members >= 1, "min_members must be at least 1, not {}", options.min_members);
  require(options.type_count >= 1 && options.type_count <= kMostTypes, "type_count must be from 1 to {}, not {}",
          kMostTypes, options.type_count);
  checkFields(runtime, options.fields, tree.given, "");
  if (options.attached) {
    checkPointsLike(runtime, options.attached->points, tree.kind, "attached particles");
    checkFields(runtime, options.attached->fields, options.attached->points.count, "attached ");
    requireAlike(options.fields, options.attached->fields);
  }
  if (options.background) {
    checkPointsLike(runtime, options.background->points, tree.kind, "background particles");
    checkFields(runtime, {options.background->fields.masses}, options.background->points.count, "background ");
  }
  for (const double density : options.overdensities) {
    require(dimensions == 3, "overdensities need 3 dimensions, but the points have {}", dimensions);
    require(density > 0 && std::isfinite(density), "an overdensity must be a positive density, not {}", density);
  }
  for (const double coordinate : options.observer) {
    const int velocities = options.fields.velocities.width;
    require(std::ssize(options.observer) == dimensions, "the observer has {} coordinates, but the points have {}",
            options.observer.size(), dimensions);
    require(std::isfinite(coordinate), "the observer has a coordinate that is NaN or infinite");
    require(velocities == 0 || velocities == dimensions, "an observer needs velocities of {} components, not {}",
            dimensions, velocities);
  }
  require(options.members || !options.member_indices, "member_indices need members, which is turned off");
  checkPhysics(options);
  checkSubhaloes(options, dimensions);
  checkProperties(options, dimensions);
}

}  // namespace kith
