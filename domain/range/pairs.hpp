#pragma once

#include "domain/distributed_tree.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const PairOptions& options, const TreeFacts& tree);

KITH_ON_BOTH_BACKENDS(template <class Real>
                      PairCounts binPairs(const DistributedTree<Real>& tree, const PairOptions& options))

}  // namespace kith
