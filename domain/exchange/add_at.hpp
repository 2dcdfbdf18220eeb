// Adds values to rows on any ranks. This is the transpose of giving attributes at neighbours, and so it carries the
// gradients of a kNN search back to the points.
#pragma once

#include "domain/any_tree.hpp"

namespace kith {

/// Each row of the fields holds the same number of terms.
struct AddOptions {
  Field targets;  ///< Two int32 for each term: a rank, or -1 for none, and a row among the points that it gave.
  Field terms;    ///< Equally many real numbers for each term.
};

void checkOptions(const Runtime& runtime, const AddOptions& options, const TreeFacts& tree);

/// The sum of the terms for each given point. Terms are added by column, then by rank and row, so the sums have the
/// same bits however the rows are divided among the ranks.
KITH_ON_BOTH_BACKENDS(template <class Real>
                      Array addAt(const DistributedTree<Real>& tree, const AddOptions& options, const Array& into))

}  // namespace kith
