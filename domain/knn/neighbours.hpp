#pragma once

#include "domain/forest.hpp"

namespace kith::KITH_BACKEND {

template <class Real>
Neighbours findNeighbours(const Forest<Real>& forest, const KnnOptions& options, const Neighbours& into);

template <class Real>
void streamNeighbours(const Forest<Real>& forest, const KnnOptions& options, const BatchCallback& callback);

template <class Real>
Densities estimateDensities(const Forest<Real>& forest, const DensityOptions& options, const Densities& into);

}  // namespace kith::KITH_BACKEND
