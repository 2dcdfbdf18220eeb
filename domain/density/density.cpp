#include "domain/density/density.hpp"

#include "domain/density/nearest_rows.hpp"
#include "domain/density/smoother.hpp"
#include "domain/sums/neighbour_sum.hpp"
#include "domain/sums/tree_order.hpp"

namespace kith::KITH_BACKEND {

template <class Real>
Densities estimateDensities(const DistributedTree<Real>& tree, const DensityOptions& options, const Densities& into) {
  if (suitsNearestRows(options)) return sumNearestRows(tree, options, into);
  const PointsAndQueries<Real> sets(tree, options.queries);
  const DistributedTree<Real>& queries = sets.queries();
  const DistributedTree<Real>& owners = sets.owners(options.mode);
  Densities result{makeRows(owners, into.smoothing_lengths, 1, queries.memory, "smoothing lengths"),
                   makeRows(queries, into.densities, greater(options.masses.width, 1), queries.memory, "densities"),
                   makeRows(queries, into.means, options.field.width, queries.memory, "means")};
  Buffer<double> masses = readInTreeOrder(tree, options.masses, "masses");
  const Weights weights =
      weigh(tree.runtime.device, options, std::move(masses), readInTreeOrder(tree, options.field, "field values"));

  tree.runtime.reportProgress("search", 0, 1);
  const KernelShape<Real> shape = shapeOf<Real>(options.kernel, tree.dimensions(), options.gaussian_cutoff);
  const Smoother<Real> smoother{shape, findLengths(owners, tree, options, shape), options.exclude_self};
  const bool scatters = options.mode == SumMode::scatter;
  if (scatters && smoother.lengths.includeZero()) refuseZeroLengths("scattering");
  const Smoothed<Real> smoothed = smoother.smooth(queries, tree, weights, scatters);
  tree.runtime.reportProgress("search", 1, 1);

  const Real* const lengths = smoother.lengths.values.data();
  const auto sums = smoothed.view();
  deliverRows(owners, result.smoothing_lengths, [=] KITH_DEVICE(i64 i, i64 /*column*/) { return lengths[i]; });
  deliverRows(queries, result.densities, [=] KITH_DEVICE(i64 i, i64 column) { return sums.density(i, column); });
  deliverRows(queries, result.means, [=] KITH_DEVICE(i64 i, i64 column) { return sums.mean(i, column); });
  return result;
}

KITH_INSTANTIATE(estimateDensities);

}  // namespace kith::KITH_BACKEND
