#pragma once

#include "domain/distributed_tree.hpp"
#include "kith/catalogue.hpp"

namespace kith::KITH_BACKEND {

/// Fills in the radii and masses of the overdensity spheres round `centres`, of groups with `masses`, and the
/// profiles and concentrations that are asked for. Collective.
template <class Real>
void addSpheres(Catalogue& catalogue, const DistributedTree<Real>& tree, const CatalogueOptions& options,
                const Buffer<double>& centres, const Buffer<double>& masses);

}  // namespace kith::KITH_BACKEND
