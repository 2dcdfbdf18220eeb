#pragma once

#include <cstddef>
#include <vector>

#include "mesh.hpp"

namespace nbody {

/// Takes a vector for each particle to the rank whose slab of the mesh the particle is in, and one back. Collective.
class SlabExchange {
 public:
  SlabExchange(const Mesh& mesh, const std::vector<Position>& positions);

  std::vector<Vector> toSlabs(const std::vector<Vector>& ofParticles) const;
  std::vector<Vector> fromSlabs(const std::vector<Vector>& inSlab) const;

 private:
  std::vector<int> sendCounts_;     ///< By rank.
  std::vector<int> receiveCounts_;  ///< By rank.
  std::vector<int> places_;         ///< Each particle's place among those that are sent.
};

}  // namespace nbody
