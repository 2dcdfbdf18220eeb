// The sum over each query's neighbours on all ranks, on which densities, their gradients and the user's sums are built.
//
// A rank first sums over its own points. A query whose radius reaches another rank is then exported, and a partial sum
// comes back. A point whose radius reaches another rank's queries is copied there as a ghost.
#pragma once

#include <optional>

#include "domain/distributed_tree.hpp"
#include "src/search/sums/sums.hpp"

namespace kith::KITH_BACKEND {

/// The two sets of a call. Separate queries get a tree of their own, so that points can be sent to them.
template <class Real>
class PointsAndQueries {
 public:
  /// Collective.
  PointsAndQueries(const DistributedTree<Real>& tree, const std::optional<Points>& separate) : points_(tree) {
    if (separate) separate_.emplace(tree, *separate, AsQueries{});
  }

  bool areSame() const { return !separate_; }
  const DistributedTree<Real>& points() const { return points_; }
  const DistributedTree<Real>& queries() const { return separate_ ? *separate_ : points_; }

  /// The set that has the radii.
  const DistributedTree<Real>& owners(SumMode mode) const { return mode == SumMode::gather ? queries() : points_; }

 private:
  const DistributedTree<Real>& points_;
  std::optional<DistributedTree<Real>> separate_;
};

/// The queries or the points of a sum. Arrays go by tree index, and are given on all ranks or none.
template <class Real>
struct SumSide {
  const DistributedTree<Real>& tree;
  SumRows rows;
  const Buffer<Real>* limits = nullptr;  ///< Squared radii, padded like the points. A query's may be negative.
  const Buffer<i64>* endIds = nullptr;   ///< For queries: a point at exactly the limit needs an id below this.
};

template <class T>
SumRows rowsOf(const Buffer<T>& values, i64 width) {
  return {values.data(), static_cast<u32>(width * sizeof(T))};
}

/// The `function.terms` sums of each query, by tree index. A point is a neighbour of a query if either lies within the
/// limit of the other. Only one tree on both sides can exclude each point from its own sum. Collective.
template <class Real>
Buffer<ReproducibleSum<Real>> sumOverNeighbours(const SumSide<Real>& queries, const SumSide<Real>& points,
                                                const SumFunction<Real>& function, bool excludesSelf);

}  // namespace kith::KITH_BACKEND
