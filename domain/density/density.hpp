#pragma once

#include "domain/distributed_tree.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const DensityOptions& options, const TreeFacts& tree);
void checkOptions(const Runtime& runtime, const DensityGradientOptions& options, const TreeFacts& tree);

/// `need` names what needs them to be positive.
[[noreturn]] void refuseZeroLengths(const char* need);

/// Whether `estimateDensities` can do it, from the rows of a kNN search.
inline bool isPlainGather(const DensityOptions& options) {
  return !options.weighted && !options.length && !options.lengths && options.mode == SumMode::gather &&
         !options.exclude_self && options.masses.width <= 1 && options.kernel <= SphKernel::wendland_c2;
}

KITH_ON_BOTH_BACKENDS(template <class Real> Densities estimateDensities(const DistributedTree<Real>& tree,
                                                                        const DensityOptions& options,
                                                                        const Densities& into))

KITH_ON_BOTH_BACKENDS(template <class Real> Densities sumDensities(const DistributedTree<Real>& tree,
                                                                   const DensityOptions& options,
                                                                   const Densities& into))

KITH_ON_BOTH_BACKENDS(template <class Real> DensityGradients differentiateDensities(
    const DistributedTree<Real>& tree, const DensityGradientOptions& options, const DensityGradients& into))

}  // namespace kith
