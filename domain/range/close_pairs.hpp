// The pairs within one distance as one table, which is how SciPy's interface gives them.
#pragma once

#include <optional>

#include "domain/any_tree.hpp"

namespace kith {

struct ClosePairOptions {
  double radius = -1;            ///< Points pair at this distance or less.
  std::optional<Points> others;  ///< Pairs a tree point with one of these, not two tree points with i < j.
  bool distances = false;
};

void checkOptions(const Runtime& runtime, const ClosePairOptions& options, const TreeFacts& tree);

/// An int64 row for each pair: i, j, and with `distances` the bits of the float64 distance. Their order does not depend
/// on the number of threads. The tree must be of float64 points without ids, on the CPU of one rank.
Array listClosePairs(const AnyTree& tree, const ClosePairOptions& options);

}  // namespace kith
