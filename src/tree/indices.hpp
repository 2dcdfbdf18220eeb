// The ways to refer to a point. Queries and ghosts are indexed in the same ways, within their own sets.
#pragma once

#include "src/device/portable.hpp"

namespace kith {

/// Counts the points in the order in which the caller gave them, through the ranks in turn. A point's *id*, which
/// breaks ties and appears in results, is its global index unless the caller gave ids.
using GlobalIndex = i64;

/// Counts the points that a rank owns in order of id, so that these 32 bits break ties as ids do. In lists of
/// neighbours, the ghosts follow the owned points. It converts to an integer, but no other index converts to it.
enum LocalIndex : u32 {};
inline constexpr LocalIndex kNoPoint{kNone};

/// Counts the points in the order of the tree, along the Hilbert curve. In the union-find of friends-of-friends,
/// imported points follow the last leaf.
using TreeIndex = u32;

/// Maps local indices to global indices, or to ids.
struct IndexMap {
  const i64* values = nullptr;  ///< Null if they count up from `first`.
  GlobalIndex first = 0;

  KITH_HOST_DEVICE i64 operator()(LocalIndex index) const { return values != nullptr ? values[index] : first + index; }
};

KITH_HOST_DEVICE inline const u32* asIntegers(const LocalIndex* at) { return reinterpret_cast<const u32*>(at); }

}  // namespace kith
