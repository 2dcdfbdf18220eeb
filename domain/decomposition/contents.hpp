// What a tree was built from, so that it can be saved without the caller keeping a copy.
#pragma once

#include "domain/any_tree.hpp"

namespace kith {

struct ContentsOptions {
  bool ids = false;  ///< Whether to give the ids too or, for a tree without any, the indices.
};

/// In the order in which this rank gave its points. A tree that is built from these gives the same results.
struct Contents {
  Array points;  ///< Wrapped into the box, and in the kind of memory that they came from.
  Array ids;     ///< int64, in host memory.
};

inline void checkOptions(const Runtime& /*runtime*/, const ContentsOptions& /*options*/, const TreeFacts& /*tree*/) {}

KITH_ON_BOTH_BACKENDS(template <class Real>
                      Contents contentsOf(const DistributedTree<Real>& tree, const ContentsOptions& options))

}  // namespace kith
