#pragma once

#include "domain/any_tree.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const SpanningTreeOptions& options, const TreeFacts& tree);

KITH_ON_BOTH_BACKENDS(template <class Real> SpanningTree findSpanningTree(const DistributedTree<Real>& tree,
                                                                          const SpanningTreeOptions& options))

}  // namespace kith
