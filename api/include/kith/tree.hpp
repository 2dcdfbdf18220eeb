#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kith/catalogue.hpp"
#include "kith/context.hpp"
#include "kith/grid.hpp"
#include "kith/queries.hpp"

namespace kith {

/// The points of all ranks, arranged for searching. Build it once and query it many times.
///
/// The constructor, `update`, the moves and every query are collective, and throw `Error` on all ranks if any rank
/// fails. Results equal brute force, bit for bit, on any ranks, threads and back end. They come on the rank that gave
/// the queries, in its order and its kind of memory. A point's *index* is its row in the input, counted through the
/// ranks in order.
///
/// Arrays that are set in `into` (see `Array::borrow`) are filled and returned; the others are allocated.
class KITH_API Tree {
 public:
  /// Copies what it needs: `points` and `options.ids` may change or go afterwards.
  Tree(const Context& context, const Points& points, const TreeOptions& options = {});

  /// Takes new positions of the same particles: on each rank as many as before, in the same order, and of the same
  /// type. The box and the ids stay, and every query then gives what it would on a new tree. Kith keeps its
  /// decomposition and its order of the points while they are good, and renews them when they are not.
  ///
  /// Rows in tree order, and those of a catalogue, may be divided among the ranks in another way than a new tree's.
  /// Copies of this tree keep the old points. So does this tree, if the call fails.
  void update(const Points& points);

  std::int64_t size() const;       ///< Points on all ranks.
  std::int64_t localSize() const;  ///< Points that this rank gave.
  std::int64_t ownedSize() const;  ///< Points that Kith's decomposition assigns to this rank. `update` may change it.
  int dimensions() const;          ///< Coordinates of each point.
  Scalar type() const;             ///< The precision of the points, and so of distances and densities.
  Backend device() const;          ///< `cpu` or `gpu`.
  std::string transport() const;   ///< "nccl", "mpi", "threads" or "single".

  /// The k nearest points to each query.
  Neighbours knn(const KnnOptions& options, const Neighbours& into = {}) const;

  /// As `knn`, but hands the rows to `callback` in batches of bounded size. Ranks may get different numbers of
  /// batches, so the callback must make no collective call.
  void knnBatches(const KnnOptions& options, const BatchCallback& callback) const;

  /// Each point's friends-of-friends label (int64): the smallest index in its group.
  Array fof(const FofOptions& options, const Array& into = {}) const;

  /// Each point's DBSCAN cluster.
  Clusters dbscan(const DbscanOptions& options, const Clusters& into = {}) const;

  /// The minimum spanning tree. Its edges up to any length join the points as `fof` does at that link length.
  SpanningTree spanningTree(const SpanningTreeOptions& options = {}) const;

  /// Friends-of-friends groups, their subhaloes, and the properties of both.
  [[gnu::abi_tag("v2")]] Catalogue catalogue(const CatalogueOptions& options) const;

  /// How many points (int64) lie within the radius of each query.
  [[gnu::abi_tag("v2")]] Array radiusCounts(const RadiusOptions& options, const Array& into = {}) const;

  /// The points within the radius of each query.
  [[gnu::abi_tag("v2")]] NeighbourLists radiusSearch(const RadiusOptions& options) const;

  /// SPH smoothing lengths, densities and means at each query.
  [[gnu::abi_tag("v2")]] Densities density(const DensityOptions& options, const Densities& into = {}) const;

  /// Carries derivatives in the results of `density` back to its inputs: a vector-Jacobian product.
  DensityGradients densityGradient(const DensityGradientOptions& options, const DensityGradients& into = {}) const;

  /// Your own sum over each query's neighbours, from CUDA source that is compiled at first use. The tree must be on the
  /// GPU. "kith/sum.hpp" takes a functor instead, on either back end.
  Sums sum(const SumOptions& options, const Sums& into = {}) const;

  /// For "kith/sum.hpp".
  Sums sumCompiled(const CompiledSum& functor, const SumOptions& options, const Sums& into) const;

  /// Spreads each point's mass over the cells that its kernel covers. The result is divided among the ranks, and is in
  /// the points' kind of memory.
  Grid grid(const GridOptions& options) const;

  /// Pairs by distance, or in bins of (r_p, pi) or of (s, mu).
  [[gnu::abi_tag("v2")]] PairCounts pairs(const PairOptions& options) const;

  /// Sends each row of `fields`, which have one for each point that this rank gave, to the rank that owns its point.
  /// Each result has `ownedSize()` rows, in order of index or id, and the type, width, bits and kind of memory of its
  /// field. An array in `into` must not overlap any of the fields.
  std::vector<Array> toOwners(const std::vector<Field>& fields, const std::vector<Array>& into = {}) const;

  /// The reverse: from `ownedSize()` rows in that order, to `localSize()` rows in the order in which the points were
  /// given.
  std::vector<Array> toCallers(const std::vector<Field>& fields, const std::vector<Array>& into = {}) const;

 private:
  struct State;
  friend const State& stateOf(const Tree& tree) { return *tree.state_; }
  std::shared_ptr<const State> state_;
};

}  // namespace kith
