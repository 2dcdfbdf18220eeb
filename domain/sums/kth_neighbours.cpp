#include "domain/sums/kth_neighbours.hpp"

#include "domain/exchange/result_scatter.hpp"
#include "domain/knn/batches.hpp"
#include "domain/sums/tree_order.hpp"

namespace kith::KITH_BACKEND {
namespace {

template <class Real>
void searchAlone(const DistributedTree<Real>& queries, const DistributedTree<Real>& tree,
                 const NeighbourRequest& request, Real* squares, i64* ids) {
  const Phase searching(tree.runtime, "search");
  const PointsView<Real>& asking = queries.local.view.points;
  const NearestTask<Real> task{.tree = tree.local.view,
                               .queries = asking,
                               .k = static_cast<u32>(request.k),
                               .limits = {infinity<Real>()},
                               .excluded = request.excludeSelf ? asking.localIndices : nullptr,
                               .sink = {squares, ids, 1, nullptr, false, true, tree.ids()}};
  searchNearest(tree.runtime.device, task, tree.local.curve,
                &queries == &tree ? QueryLayout::own : layoutOf(queries.owned(), tree.owned()));
}

// Merging with other ranks' candidates takes whole rows, so these two search in batches of bounded size. Collective.

template <class Real>
void searchOwnPoints(const DistributedTree<Real>& tree, const NeighbourRequest& request, Real* squares, i64* ids) {
  const TreeIndex* const treeIndices = tree.treeIndices();
  const i64 k = request.k;
  forEachBatch<Real>(tree, {tree, std::nullopt, {}}, request, [&](NeighbourBatch<Real>& batch) {
    const LocalIndex* const asking = batch.queries.view.localIndices;
    const Real* const rows = batch.squares.data();
    const LocalIndex* const indices = batch.indices.data();
    const NeighbourIds idOf = batch.ids;
    forEach(tree.runtime.device, batch.size(), [=] KITH_DEVICE(i64 query) {
      squares[treeIndices[asking[query]]] = rows[query * k + k - 1];
      ids[treeIndices[asking[query]]] = idOf(indices[query * k + k - 1]);
    });
  });
}

template <class Real>
void searchSeparate(const DistributedTree<Real>& queries, const DistributedTree<Real>& tree,
                    const NeighbourRequest& request, Real* squares, i64* ids) {
  Device& device = tree.runtime.device;
  const i64 count = queries.owned();
  const int axes = tree.dimensions();
  const Buffer<Real> coordinates = interleave<Real>(device, queries.local.view.points, nullptr, count, axes);
  const Queries<Real> asked(tree, Points::interleaved(coordinates.data(), count, axes, device.memory()), {});
  const std::vector<Array> results{Array::borrow(squares, count, device.memory()),
                                   Array::borrow(ids, count, device.memory())};
  const auto unchanged = [] KITH_DEVICE(Real square) -> Real { return square; };
  forEachBatch<Real>(tree, asked, request, [&](NeighbourBatch<Real>& batch) {
    const i64 last = batch.size() > 0 ? request.k - 1 : 0;
    const ResultScatter scatter(tree.runtime, results, asked, batch.queries);
    scatter.deliver(results[0], StridedRows<Real>{batch.squares.data() + last, batch.size(), 1, request.k}, unchanged);
    scatter.deliver(results[1], StridedRows<LocalIndex>{batch.indices.data() + last, batch.size(), 1, request.k},
                    batch.ids);
  });
}

}  // namespace

template <class Real>
KthNeighbours<Real> findKthNeighbours(const DistributedTree<Real>& queries, const DistributedTree<Real>& tree, i64 k,
                                      bool excludesSelf) {
  Device& device = tree.runtime.device;
  KthNeighbours<Real> found{{device, paddedCount(queries)}, {device, paddedCount(queries)}};
  Real* const squares = found.squares.data();
  i64* const ids = found.ids.data();
  const NeighbourRequest request{.k = k, .excludeSelf = excludesSelf};
  if (tree.runtime.comm.size() == 1) {
    searchAlone(queries, tree, request, squares, ids);
  } else if (&queries == &tree) {
    searchOwnPoints(tree, request, squares, ids);
  } else {
    searchSeparate(queries, tree, request, squares, ids);
  }
  const i64 count = queries.owned();
  forEach(device, paddedCount(queries) - count, [=] KITH_DEVICE(i64 i) {
    squares[count + i] = squares[count - 1];
    ids[count + i] = ids[count - 1];
  });
  return found;
}

KITH_INSTANTIATE(findKthNeighbours);

}  // namespace kith::KITH_BACKEND
