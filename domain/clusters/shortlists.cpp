#include "domain/clusters/shortlists.hpp"

#include "src/search/kernels.hpp"

namespace kith::KITH_BACKEND {

template <class Real>
Shortlists<Real> findShortlists(const DistributedTree<Real>& tree, i64 length) {
  Device& device = tree.runtime.device;
  const i64 count = tree.owned();
  if (length == 0 || count < 2) return {};
  const auto k = static_cast<u32>(lesser(length, count - 1));
  Shortlists<Real> lists{k, {device, count * k}, {device, count}};
  const TreeIndex* const treeIndices = tree.treeIndices();
  const i64 batch = roundUp(tree.runtime.batchBytes(count) / (k * i64{sizeof(Real)}) + 1, kWidth);
  for (i64 first = 0; first < count; first += batch) {
    const PointsView<Real> queries = tree.local.view.points.slice(first, lesser(batch, count - first));
    Buffer<Real> found(device, i64{queries.count} * k);
    const Real* const squares = found.data();
    Real* const reaches = lists.reaches.data() + first;
    TreeIndex* const rows = lists.neighbours.data() + first * k;
    const NearestTask<Real> task{tree.local.view,        queries, k, {infinity<Real>()}, queries.localIndices,
                                 {found.data(), rows, k}};
    searchNearest(device, task, tree.local.curve, QueryLayout::own);
    forEach(device, found.size(), [=] KITH_DEVICE(i64 i) { rows[i] = treeIndices[rows[i]]; });  // from local indices
    forEach(device, queries.count, [=] KITH_DEVICE(i64 i) { reaches[i] = squares[i * k + k - 1]; });
  }
  return lists;
}

KITH_INSTANTIATE(findShortlists);

}  // namespace kith::KITH_BACKEND
