#pragma once

#include "domain/distributed_tree.hpp"

namespace kith::KITH_BACKEND {

/// Each point's nearest few on its own rank, by tree index. Most edges of a spanning tree are among them, and the tuned
/// kNN search finds them much sooner than a search for other components does.
template <class Real>
struct Shortlists {
  u32 length = 0;
  Buffer<TreeIndex> neighbours;  ///< A row for each point, ascending by distance.
  Buffer<Real> reaches;          ///< The square of the last in each row. No point that is left out is nearer.
};

/// Lists of up to `length` points, which may be 0.
template <class Real>
Shortlists<Real> findShortlists(const DistributedTree<Real>& tree, i64 length);

}  // namespace kith::KITH_BACKEND
