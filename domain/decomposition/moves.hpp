// Moves the caller's own arrays to the ranks that own their points, and back.
#pragma once

#include <vector>

#include "domain/any_tree.hpp"
#include "support/require.hpp"

namespace kith {

struct MoveOptions {
  std::vector<Field> fields;
};

/// The number of rows depends on the direction, so each move checks the rest itself.
inline void checkOptions(const Runtime& /*runtime*/, const MoveOptions& options, const TreeFacts& /*tree*/) {
  for (const Field& field : options.fields) require(field.width > 0, "a field to move has no values for each point");
}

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
