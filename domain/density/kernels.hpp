#pragma once

#include "kith/queries.hpp"
#include "src/search/sums/kernel_shape.hpp"

namespace kith {

inline constexpr double kLargestGaussianCutoff = 12;

template <class Real>
KernelShape<Real> shapeOf(SphKernel kernel, int dimensions, double gaussianCutoff);

/// What a point at the query's own position adds to the weighted number of neighbours.
template <class Real>
double ownWeight(const KernelShape<Real>& shape, int dimensions);

}  // namespace kith
