#pragma once

#include "domain/clusters/core_points.hpp"
#include "domain/fof/groups.hpp"

namespace kith::KITH_BACKEND {

/// DBSCAN's clusters, by tree index.
struct DenseGroups {
  Groups groups;  ///< Each noise point is a component of its own, whose label is -1.
  Buffer<Company> company;
};

/// Collective.
template <class Real>
DenseGroups findClusters(const DistributedTree<Real>& tree, double eps, i64 minSamples);

}  // namespace kith::KITH_BACKEND

namespace kith {

void checkMinSamples(i64 minSamples);
void checkOptions(const Runtime& runtime, const DbscanOptions& options, const TreeFacts& tree);

KITH_ON_BOTH_BACKENDS(template <class Real> Clusters labelClusters(const DistributedTree<Real>& tree,
                                                                   const DbscanOptions& options, const Clusters& into))

}  // namespace kith
