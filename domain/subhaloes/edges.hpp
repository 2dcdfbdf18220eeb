#pragma once

#include "domain/catalogue/members.hpp"
#include "domain/distributed_tree.hpp"
#include "kith/catalogue.hpp"

namespace kith::KITH_BACKEND {

/// For each member: its density, and its edges to the nearest two denser members of its group, as rows of the whole
/// member list. A missing edge is -1, but the first edge of a peak leads to itself. A group that is too small for two
/// subhaloes has no edges and no peaks.
struct DensityGraph {
  Buffer<double> densities;
  Buffer<i64> firstEdges;
  Buffer<i64> secondEdges;
};

/// `rows` are the ranges of all members. Collective.
template <class Real>
DensityGraph findEdges(const DistributedTree<Real>& tree, const Members& members, const Ranges& rows,
                       const CatalogueOptions& options);

}  // namespace kith::KITH_BACKEND
