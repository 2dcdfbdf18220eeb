#pragma once

#include "domain/subhaloes/candidates.hpp"
#include "domain/subhaloes/unbinding.hpp"

namespace kith::KITH_BACKEND {

/// Unbinds the candidates, wave by wave, and returns what holds each member. A subhalo's number, divided by the number
/// of all members, is its wave. Collective.
Buffer<Bond> bindMembers(const Members& members, const SubhaloCandidates& candidates, const Space<double>& space,
                         HilbertCurve hilbert, const CatalogueOptions& options);

}  // namespace kith::KITH_BACKEND
