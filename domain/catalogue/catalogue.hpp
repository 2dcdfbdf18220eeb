#pragma once

#include "domain/forest.hpp"
#include "kith/catalogue.hpp"

namespace kith::KITH_BACKEND {

/// Links the points, attaches the other particles, counts and orders the groups (census.hpp), sorts their members over
/// the ranks (members.hpp), and folds those into properties. Collective.
template <class Real>
Catalogue makeCatalogue(const Forest<Real>& forest, const CatalogueOptions& options);

}  // namespace kith::KITH_BACKEND
