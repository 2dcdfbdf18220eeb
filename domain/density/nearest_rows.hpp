// A short cut for the commonest density. The search for the k-th neighbour has met all the others, so summing its rows,
// a batch at a time, spares a second search. On the CPU that halves the time.
#pragma once

#include "domain/distributed_tree.hpp"

namespace kith::KITH_BACKEND {

/// The kernel must fall to zero at the k-th neighbour, since rows leave out the points that tie with it.
inline bool suitsNearestRows(const DensityOptions& options) {
  return !options.weighted && !options.length && !options.lengths && options.mode == SumMode::gather &&
         options.masses.width <= 1 && options.kernel != SphKernel::top_hat && options.kernel != SphKernel::gaussian;
}

/// Collective.
template <class Real>
Densities sumNearestRows(const DistributedTree<Real>& tree, const DensityOptions& options, const Densities& into);

}  // namespace kith::KITH_BACKEND
