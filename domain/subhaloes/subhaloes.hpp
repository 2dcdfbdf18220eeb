#pragma once

#include "domain/catalogue/members.hpp"
#include "domain/distributed_tree.hpp"
#include "kith/catalogue.hpp"

namespace kith::KITH_BACKEND {

/// Finds the subhaloes of the groups in `catalogue`, and fills in their table, what the groups say of them, and the
/// member list. Returns the position of each group that this rank owns. Collective.
template <class Real>
Buffer<double> addSubhaloes(Catalogue& catalogue, const DistributedTree<Real>& tree, const Members& members,
                            const CatalogueOptions& options);

}  // namespace kith::KITH_BACKEND
