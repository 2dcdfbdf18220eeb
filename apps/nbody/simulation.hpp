#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "cosmology.hpp"
#include "mesh.hpp"

namespace nbody {

struct Particle {
  Position position;  ///< Comoving, inside the box.
  Vector velocity;    ///< Peculiar.
  Vector gravity;     ///< In units of length: in linear theory, the offset from the lattice site.
  std::int64_t id;    ///< The index of its site on the starting lattice.
};

struct Settings {
  int side = 64;  ///< Particles along an edge.
  double box = 50;
  double sigma8 = 0.8;
  std::uint32_t seed = 1;

  double particleMass() const { return kOmegaMatter * kCriticalDensity * std::pow(box / side, 3); }
};

/// A particle-mesh simulation over MPI_COMM_WORLD. Every call that changes it is collective. A step leaves each
/// particle on its rank and in its row.
class Simulation {
 public:
  static constexpr double kStart = 0.02;

  /// Displaces a lattice by the Zel'dovich approximation, in the same way on any number of ranks.
  explicit Simulation(const Settings& settings);

  /// One kick, drift and kick, with factors that follow linear growth exactly for any length of step.
  void advanceTo(double next);

  const Settings& settings() const { return settings_; }
  double scaleFactor() const { return a_; }
  const std::vector<Particle>& particles() const { return particles_; }

  /// Takes this rank's share of the same particles, divided among the ranks in any other way.
  void redistribute(std::vector<Particle> share) { particles_ = std::move(share); }

 private:
  float wrapped(double coordinate) const;
  void findGravity();
  void kick(double from, double to);

  Settings settings_;
  Mesh mesh_;
  double a_ = kStart;
  std::vector<Particle> particles_;
};

}  // namespace nbody
