#pragma once

#include "domain/distributed_tree.hpp"

namespace kith::KITH_BACKEND {

/// Friends-of-friends groups, by tree index. A *component* is a set of points that this rank alone could link. A group
/// consists of one or more components, on one rank or on several.
struct Groups {
  Buffer<TreeIndex> roots;   ///< The point that stands for each point's component.
  Buffer<i64> labels;        ///< At a root: the smallest id in its whole group.
  Buffer<TreeIndex> shared;  ///< The roots of the components that are not their whole group.
};

/// Collective.
template <class Real>
Groups findGroups(const DistributedTree<Real>& tree, double linkLength);

/// The value that most points are expected to get. It affects only the speed.
enum class Usually { ownIndex, minusOne };

/// Gives each point the value at its component's root, and writes these by local index. The own index
/// of the first point is `firstId`.
void spreadFromRoots(Device& device, i64* byLocalIndex, const Groups& groups, const LocalIndex* localIndices,
                     const Buffer<i64>& atRoot, Usually usually, i64 firstId);

/// The same, into `result`, on the ranks that gave the points and in that order. Collective.
template <class Real>
void deliverFromRoots(const DistributedTree<Real>& tree, const Array& result, const Groups& groups,
                      const Buffer<i64>& atRoot, Usually usually);

}  // namespace kith::KITH_BACKEND

namespace kith {

inline void checkOptions(const Runtime& /*runtime*/, const FofOptions& options, const TreeFacts& /*tree*/) {
  checkLength(options.link_length, "link length");
}

KITH_ON_BOTH_BACKENDS(template <class Real> Array labelGroups(const DistributedTree<Real>& tree,
                                                              const FofOptions& options, const Array& into))

}  // namespace kith
