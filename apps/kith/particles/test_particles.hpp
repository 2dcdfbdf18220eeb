// Synthetic particles. Each is a function of its index alone, so any rank can make any part of a set.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "commands/subcommand.hpp"
#include "io/arrays/rows.hpp"
#include "kith/arrays.hpp"
#include "kith/box.hpp"

namespace kith::cli {

enum class Kind { uniform, clustered, galaxy, surface, lattice, coincident, satellites, cluster };

/// The name of each kind on the command line.
std::vector<std::pair<std::string, Kind>> kindNames();
std::string nameOf(Kind kind);

struct TestParticles {
  Kind kind = Kind::clustered;
  std::int64_t total = 0;
  std::int64_t seed = 0;
  std::int64_t dimensions = 3;
  Scalar type = Scalar::float32;
  Box box;  ///< They fill its periodic axes, and [0, 1) along the open ones.

  /// Declares --seed and --dimensions.
  void declare(Options& options);

  /// Takes `box` and `type` from --box and --precision. By default, a galaxy and a surface lie in open space, and the
  /// other kinds in a periodic unit box.
  void applyOptions(const CommonOptions& options);

  std::vector<IdleOption> idleOptions() const;

  /// The positions of some of the particles, in host memory.
  Array make(io::Rows rows, int threads = 1) const;

  /// Whether the kind has haloes that are bound by their `makeVelocities`.
  bool hasSatellites() const { return kind == Kind::satellites || kind == Kind::cluster; }

  /// Likewise their velocities, in single precision, if G and each particle's mass are 1.
  Array makeVelocities(io::Rows rows, int threads = 1) const;
};

}  // namespace kith::cli
