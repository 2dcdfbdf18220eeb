// A short cut for the commonest density. The search for the k-th neighbour has met all the others, so summing its rows,
// a batch at a time, spares a second search. It gives the same bits as that search, and on the CPU takes half the time.
#pragma once

#include "domain/distributed_tree.hpp"

namespace kith::KITH_BACKEND {

inline bool suitsNearestRows(const Device& device, const DensityOptions& options) {
  // Rows leave out the points that tie with the k-th, which the Gaussian counts.
  const bool isPossible = !options.weighted && !options.length && !options.lengths && options.mode == SumMode::gather &&
                          options.masses.width <= 1 && options.kernel != SphKernel::gaussian;
  // A GPU is slow to fetch the values that rows refer to. Separate queries would need a tree of their own.
  const bool isSlower = device.memory() == Memory::device && (options.masses || options.field) && !options.queries;
  return isPossible && !isSlower;
}

/// Collective.
template <class Real>
Densities sumNearestRows(const DistributedTree<Real>& tree, const DensityOptions& options, const Densities& into);

}  // namespace kith::KITH_BACKEND
