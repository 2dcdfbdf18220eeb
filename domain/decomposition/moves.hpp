// Moves the caller's own arrays to the ranks that own their points, and back.
#pragma once

#include <vector>

#include "domain/any_tree.hpp"

namespace kith {

struct MoveOptions {
  std::vector<Field> fields;
};

/// The number of rows depends on the direction, so each move checks the rest itself.
void checkOptions(const Runtime& runtime, const MoveOptions& options, const TreeFacts& tree);

/// Checks that each field has a row for each of `from` points, and makes room for `to` rows of it.
std::vector<Array> makeMovedResults(const Runtime& runtime, const std::vector<Field>& fields, i64 from,
                                    const char* points, i64 to, const std::vector<Array>& into);

/// Not collective.
KITH_ON_BOTH_BACKENDS(template <class Real> i64 countOwned(const DistributedTree<Real>& tree))

/// From a row for each given point to a row for each owned one, by local index. Types and bits are kept.
KITH_ON_BOTH_BACKENDS(template <class Real> std::vector<Array> moveToOwners(const DistributedTree<Real>& tree,
                                                                            const MoveOptions& options,
                                                                            const std::vector<Array>& into))

/// The reverse.
KITH_ON_BOTH_BACKENDS(template <class Real> std::vector<Array> moveToCallers(const DistributedTree<Real>& tree,
                                                                             const MoveOptions& options,
                                                                             const std::vector<Array>& into))

}  // namespace kith
