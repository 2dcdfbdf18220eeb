#pragma once

#include "domain/subhaloes/candidates.hpp"

namespace kith::KITH_BACKEND {

/// What a subhalo's group needs to know of it.
struct SubhaloHead {
  i64 index;  ///< Among all subhaloes.
  i64 group;
  i64 wave;
  i64 row;  ///< Of its most bound particle, among the members as they were before they were sorted by subhalo.
  double position[3];
};

/// From the heads of this rank's subhaloes, fills in their ranks and their parents', and each group's count and first
/// subhalo. Moves the `positions` of the groups that this rank owns to their first subhalo, if any. Collective.
void addHierarchy(Catalogue& catalogue, Memory memory, const Members& members, const Ranges& rows,
                  const SubhaloCandidates& candidates, const Buffer<SubhaloHead>& heads, double* positions);

}  // namespace kith::KITH_BACKEND
