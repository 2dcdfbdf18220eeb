// SUBFIND as it is published: serial, by brute force and in double precision. It shares no code with the library.
#pragma once

#include <array>

#include "tests/api/dealer.hpp"

namespace kith::test {

using Vector = std::array<double, 3>;

/// Its id is its place in the list of all particles. Those of type 1 link, and the others attach.
struct Particle {
  Vector position{};
  Vector velocity{};
  double mass = 1;
  int type = 1;
  double softening = 1e-4;
  double internal_energy = 0;
  Integers candidates;
};

struct Subhalo {
  std::int64_t group = 0;
  Integers members;  ///< By rising energy.
  Vector position{};
  std::int64_t parent_rank = 0;
  std::int64_t rank = 0;
};

/// The subhaloes of one group, from the largest. The particles lie in a periodic box of side `box`.
std::vector<Subhalo> referenceSubhaloes(const std::vector<Particle>& particles, double box, const Integers& group,
                                        const CatalogueOptions& options);

}  // namespace kith::test
