#pragma once

#include "src/device/device.hpp"
#include "src/gravity/cells.hpp"

namespace kith {

/// So many targets walk a tree together, as a *pack*.
inline constexpr int kTargetsInAPack = 32;

/// Some sources of gravity, and the targets on this rank that feel them.
struct GravitySystem {
  CellTree top;  ///< Its leaves are the roots of the sources' blocks.
  i64 firstBlock;
  i64 firstTarget;
  i64 targets;
  /// If the targets are among the sources, and in the same order, the place there of the first. Their depths are then
  /// set. Otherwise -1, and what the sources add is taken off their depths.
  i64 self;
  float opening;  ///< A cell counts whole if its radius is below this times its distance. Zero gives direct sums.
};

/// Finds *depths*: the sum of mass times softened inverse distance, which is the potential over -G.
struct PotentialTask {
  const GravitySystem* systems;
  const i64* firstPacks;  ///< Of each system, and then the number of packs.
  i64 systemCount;
  const Block* blocks;
  const u32* targets;  ///< Index `bodies` and `depths`.
  const Body* bodies;
  float* depths;
  u32* wanted = nullptr;  ///< If given, the task only sets this to 1 for each block whose bodies it would need.
};

namespace KITH_BACKEND {

/// Does the packs from `begin` to `end`. No target's result depends on the rest of its pack.
void sumPotentials(Device& device, const PotentialTask& task, i64 begin, i64 end);

}  // namespace KITH_BACKEND
}  // namespace kith
