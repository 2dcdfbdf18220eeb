#pragma once

#include "domain/distributed_tree.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const SumOptions& options, const TreeFacts& tree);

/// Checks that a tree can run the `compiled` functor or, if that is null, the source in `options`.
void checkFunctor(const Runtime& runtime, const CompiledSum* compiled, const SumOptions& options,
                  const TreeFacts& tree);

KITH_ON_BOTH_BACKENDS(template <class Real> Sums sumForUser(const DistributedTree<Real>& tree,
                                                            const CompiledSum* compiled, const SumOptions& options,
                                                            const Sums& into))

}  // namespace kith
