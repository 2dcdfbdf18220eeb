#pragma once

#include "domain/catalogue/grouping.hpp"
#include "src/gravity/cells.hpp"

namespace kith::KITH_BACKEND {

/// Which bodies of each candidate make gravity, and which feel it. Both lists ascend.
struct Attraction {
  const Buffer<u32>& sources;
  const Buffer<u32>& targets;
  /// For each candidate: 1 if its sources are its targets, whose depths are then found anew. Otherwise the sources have
  /// left it, and their part is taken off.
  const u8* afresh;
};

/// Brings the `depths` of the targets up to date. The `bodies` of each candidate are in Hilbert order. Collective.
void updateDepths(const Grouping& candidates, const Body* bodies, const Attraction& attraction, float* depths);

}  // namespace kith::KITH_BACKEND
