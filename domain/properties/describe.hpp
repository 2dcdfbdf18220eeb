// The properties of subhaloes, and those of groups that are asked for by name. docs/properties.md defines them.
#pragma once

#include "domain/catalogue/members.hpp"
#include "kith/catalogue.hpp"
#include "src/geometry/metric.hpp"

namespace kith::KITH_BACKEND {

/// Fills in the arrays from `masses` on, for the subhaloes that this rank owns. They are the groups of `bound`, whose
/// members may be in any order. `centres` is in executor memory, and has three coordinates for each subhalo that this
/// rank sees. Collective.
void describeSubhaloes(Subhaloes& subhaloes, Memory memory, const Members& bound, const double* centres,
                       const Space<double>& space, const CatalogueOptions& options);

/// Whether the groups need overdensity centres.
inline bool needsCentres(const CatalogueOptions& options) {
  return !options.overdensities.empty() || options.vmax || !options.apertures.empty();
}

/// Fills in the further properties that count only members. The catalogue must have its centres of mass, and any
/// overdensity centres and spheres. Collective.
void describeGroups(Catalogue& catalogue, Memory memory, const Members& members, const Space<double>& space,
                    const CatalogueOptions& options);

}  // namespace kith::KITH_BACKEND
