#pragma once

#include <optional>

#include "domain/distributed_tree.hpp"
#include "src/search/kernels.hpp"

namespace kith::KITH_BACKEND {

/// Queries on the rank that owns their part of space, in order along the curve.
template <class Real>
struct PlacedQueries {
  PointsView<Real> view{};
  QueryLayout layout = QueryLayout::own;
  IndexMap globalIndices;  ///< By local index, as are the ids.
  IndexMap ids;
  const u32* ownLeaves = nullptr;  ///< As in `NearestTask`.

  PlacedQueries slice(i64 first, i64 size) const { return {view.slice(first, size), layout, globalIndices, ids}; }
};

/// The id of each query, by tree index.
template <class Real>
Buffer<i64> idsOf(Device& device, const PlacedQueries<Real>& queries) {
  return tabulate<i64>(device, queries.view.count,
                       [id = queries.ids, at = queries.view.localIndices] KITH_DEVICE(i64 i) { return id(at[i]); });
}

/// The queries of one call. Every member function is collective.
template <class Real>
class Queries {
 public:
  /// The tree's own points, unless `separate` are given.
  Queries(const DistributedTree<Real>& tree, const std::optional<Points>& separate, const Field& idField);

  /// Sends the queries to the ranks that search them, and calls `search` there, equally often on every rank. Separate
  /// queries go in rounds of bounded size, since they may all crowd into one rank's part of space.
  void forEachRound(const std::function<void(const PlacedQueries<Real>&)>& search) const;

  /// How many are searched on this rank, over all rounds.
  i64 countPlaced() const;

  std::vector<GlobalIndex> offsets;  ///< The global index of each rank's first query, and then the total.
  i64 given = 0;
  Memory memory = Memory::host;
  bool staysLocal = false;  ///< Every query is searched on the rank that gave it.

 private:
  const DistributedTree<Real>& tree_;
  std::optional<InputPoints<Real>> separate_;
  std::optional<Buffer<i64>> ids_;
  Buffer<u32> ranks_;  ///< Where each separate query goes.
};

}  // namespace kith::KITH_BACKEND
