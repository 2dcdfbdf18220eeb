// Haloes with known members, and the subhaloes that Kith finds in them.
#pragma once

#include <random>

#include "tests/api/catalogue_reference.hpp"
#include "tests/api/subhalo_reference.hpp"

namespace kith::test {

/// A Plummer sphere that ends at four scale radii.
struct Sphere {
  std::int64_t count = 0;
  double scale = 0;
  Particle centre{{0.5, 0.5, 0.5}};  ///< Also has what its particles have in common.
  double speed = 0.5;                ///< Of the fastest, as a share of the speed that would escape where G is 1.
};

/// Particles in a periodic box. Add those that link first.
struct Scene {
  /// Both return the ids.
  Integers add(const Sphere& sphere);
  Integers addStream(std::int64_t count, const Particle& middle, const Vector& extent);

  std::vector<Particle> particles;
  double box = 1;
  Scalar precision = Scalar::float64;
  CatalogueOptions options{.link_length = 0.03, .subhaloes = true, .gravitational_constant = 1};
  std::mt19937_64 random{std::seed_seq::result_type{15}};
};

/// This rank's part of the scene's catalogue. The subhaloes' columns have names such as "subhaloes.sizes".
Columns findSubhaloes(const Scene& scene, const Layout& layout = {});

/// From a whole catalogue.
std::vector<Subhalo> listSubhaloes(const Columns& catalogue);

}  // namespace kith::test
