// kNN across ranks. A search of a rank's own points gives each query a limit, its k-th square there. The boundary
// queries are exported, and each rank that imports one returns its nearest points within that limit as *candidates*.
#pragma once

#include "domain/knn/request.hpp"

namespace kith::KITH_BACKEND {

/// The leaves of this rank's tree whose points may have neighbours on other ranks, ascending, judged by the size of
/// each leaf alone. The last leaf is always among them.
template <class Real>
Buffer<u32> findOuterLeaves(const DistributedTree<Real>& tree, const NeighbourRequest& request);

/// Merges the other ranks' candidates into the rows of `queries`, which so far hold the squares of k owned points.
/// Rows that hold ids get ids. Rows that hold local indices get those of the ghosts that this returns. Collective.
template <class Real>
Ghosts addOtherRanks(const DistributedTree<Real>& tree, const PlacedQueries<Real>& queries,
                     const NeighbourRequest& request, const RowSink<Real>& sink, bool holdIds);

}  // namespace kith::KITH_BACKEND
