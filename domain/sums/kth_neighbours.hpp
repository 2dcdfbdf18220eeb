#pragma once

#include "domain/distributed_tree.hpp"

namespace kith::KITH_BACKEND {

/// By the queries' tree index, and padded like them.
template <class Real>
struct KthNeighbours {
  Buffer<Real> squares;
  Buffer<i64> ids;
};

/// The k-th nearest point of `tree` to each point of `queries`, which may be the same tree, and only then can exclude
/// each point itself. Collective.
template <class Real>
KthNeighbours<Real> findKthNeighbours(const DistributedTree<Real>& queries, const DistributedTree<Real>& tree, i64 k,
                                      bool excludesSelf);

}  // namespace kith::KITH_BACKEND
