#pragma once

#include "domain/distributed_tree.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const DensityOptions& options, const TreeFacts& tree);
void checkOptions(const Runtime& runtime, const DensityGradientOptions& options, const TreeFacts& tree);

/// `need` names what needs them to be positive.
[[noreturn]] void refuseZeroLengths(const char* need);

KITH_ON_BOTH_BACKENDS(template <class Real> Densities estimateDensities(const DistributedTree<Real>& tree,
                                                                        const DensityOptions& options,
                                                                        const Densities& into))

KITH_ON_BOTH_BACKENDS(template <class Real> DensityGradients differentiateDensities(
    const DistributedTree<Real>& tree, const DensityGradientOptions& options, const DensityGradients& into))

}  // namespace kith
