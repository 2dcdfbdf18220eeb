#pragma once

#include "domain/knn/request.hpp"

namespace kith::KITH_BACKEND {

/// Where the rows of one batch of queries go.
template <class Real>
class BatchRows {
 public:
  virtual ~BatchRows() = default;

  /// Makes room for the rows. They must be either distances and ids, or squares and local indices.
  virtual RowSink<Real> allocate() = 0;

  /// Called once the rows are exact. Collective.
  virtual void finish(Ghosts ghosts) = 0;
};

/// Prepares for the queries of a batch, which follow `first` others on this rank. Collective.
template <class Real>
using OpenBatch = std::function<std::unique_ptr<BatchRows<Real>>(i64 first, const PlacedQueries<Real>& queries)>;

/// Finds the neighbours of all queries, in batches of bounded size. Every rank gets equally many batches, empty if need
/// be. On a GPU, a batch is finished on another stream while the next is searched, and `afterEach` then runs on the
/// caller's stream. Collective.
template <class Real>
void searchInBatches(const DistributedTree<Real>& tree, const Queries<Real>& queries, const NeighbourRequest& request,
                     const OpenBatch<Real>& open, const std::function<void()>& afterEach = {});

/// The exact neighbours of some queries, k to a row, in whole `Quad`s. Missing ones are infinity and `kNoPoint`.
template <class Real>
struct NeighbourBatch {
  i64 first = 0;  ///< How many queries this rank has searched before these.
  PlacedQueries<Real> queries;
  Buffer<Real> squares;
  Buffer<LocalIndex> indices;
  Ghosts ghosts;
  NeighbourIds ids{};

  i64 size() const { return queries.view.count; }
};

/// As `searchInBatches`, for those that compute something from the rows. `consume` may be collective.
template <class Real>
void forEachBatch(const DistributedTree<Real>& tree, const Queries<Real>& queries, NeighbourRequest request,
                  const std::function<void(NeighbourBatch<Real>&)>& consume,
                  const std::function<void()>& afterEach = {});

}  // namespace kith::KITH_BACKEND
