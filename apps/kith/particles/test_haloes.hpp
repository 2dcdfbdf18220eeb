// Synthetic haloes, in the unit cube or near it. Velocities are for G = 1 and a total mass of 1.
#pragma once

#include <array>
#include <cstdint>

#include "kith/box.hpp"
#include "particles/random.hpp"

namespace kith::cli {

using Vector = std::array<double, max_dimensions>;

struct TestParticle {
  Vector position{};
  Vector velocity{};
};

/// A Hernquist sphere, cut at `radius`, which is `concentration` scale radii.
struct TestHalo {
  TestParticle centre;
  double radius = 0;
  double concentration = 5;
  double mass = 0;
  std::uint64_t seed = 0;  ///< Of its satellites.
};

class HaloSampler {
 public:
  HaloSampler(int dimensions, std::int64_t total) : dimensions_(dimensions), total_(static_cast<double>(total)) {}

  TestParticle inField(Random& random) const;

  /// One of the haloes that hold half of the mass between them, drawn by its mass.
  TestHalo chooseHalo(Random& random, std::uint64_t seed) const;

  /// A halo that holds `mass`, and is `overdensity` times as dense as the box.
  TestHalo haloAt(const TestParticle& centre, double mass, double overdensity, std::uint64_t seed) const;

  /// Velocities are normal, so that about one particle in a hundred is unbound.
  TestParticle inSmoothHalo(Random& random, const TestHalo& halo) const;

  /// As `inSmoothHalo`, but some of the mass is in satellites, which have satellites of their own.
  TestParticle inHalo(Random& random, TestHalo halo) const;

 private:
  int dimensions_;
  double total_;
};

}  // namespace kith::cli
