#pragma once

#include "domain/distributed_tree.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const PairOptions& options, const TreeFacts& tree);

/// Throws unless points within these bounds can be seen from an observer at the origin.
void checkObserver(const Space<double>& space, Scalar type, const Bounds<double>& bounds, const Bounds<double>& others);

KITH_ON_BOTH_BACKENDS(template <class Real>
                      PairCounts binPairs(const DistributedTree<Real>& tree, const PairOptions& options))

}  // namespace kith
