#pragma once

#include "domain/catalogue/members.hpp"
#include "kith/catalogue.hpp"
#include "src/geometry/metric.hpp"

namespace kith::KITH_BACKEND {

/// Fills in all that is a sum over members: masses, centres, sizes in space, velocities and means. Returns the masses
/// of the groups that this rank owns, in executor memory. Collective.
Buffer<double> addProperties(Catalogue& catalogue, Memory memory, const Members& members, const Space<double>& space,
                             const CatalogueOptions& options);

/// For each group that this rank owns, the position of its member with the lowest score. Collective.
Buffer<double> lowestMembers(const Members& members, const double* scores);

}  // namespace kith::KITH_BACKEND
