#pragma once

#include <vector>

#include "domain/exchange/query_placement.hpp"

namespace kith::KITH_BACKEND {

/// Values that each rank holds for its points, by local index, and that are wanted at each neighbour.
struct Attribute {
  const void* rows;
  i64 rowBytes;
};

struct NeighbourRequest {
  i64 k = 1;
  double maxDistance = infinity<double>();
  bool excludeSelf = false;
  std::vector<Attribute> attributes;

  // For the size of the batches: the bytes that a neighbour takes while it is searched for, and those added afterwards.
  i64 bytesSearched = 0;
  i64 bytesFinished = 0;
  i64 bytesOfGhost = 0;  ///< Zero if the rows hold ids, and so need no ghosts.

  /// Separate queries exclude a point by its id, and it may be on any rank.
  bool excludesById(QueryLayout layout) const { return excludeSelf && layout != QueryLayout::own; }
};

/// Reads per-point values by local index, where the ghosts follow the owned points.
template <class T>
struct OwnedAndGhosts {
  const T* owned;
  const T* ghosts;
  u32 ownedCount;
  i64 width = 1;

  KITH_DEVICE const T* operator()(LocalIndex index) const {
    return index < ownedCount ? owned + index * width : ghosts + (index - ownedCount) * width;
  }
};

/// The id of an owned point or a ghost; -1 for `kNoPoint`.
struct NeighbourIds {
  IndexMap owned;
  const i64* ghosts;
  u32 ownedCount;

  KITH_DEVICE i64 operator()(LocalIndex index) const {
    return index == kNoPoint ? -1 : index < ownedCount ? owned(index) : ghosts[index - ownedCount];
  }
};

/// Copies of the other ranks' points that some rows of neighbours refer to. A point may occur more than once.
struct Ghosts {
  Buffer<i64> ids;
  std::vector<Buffer<u8>> attributes;  ///< As requested. Empty if there are no ghosts.

  template <class T>
  const T* attribute(std::size_t which) const {
    return which < attributes.size() ? reinterpret_cast<const T*>(attributes[which].data()) : nullptr;
  }
};

}  // namespace kith::KITH_BACKEND
