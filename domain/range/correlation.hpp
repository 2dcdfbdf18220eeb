// From pair counts in a periodic box to the correlation function. Only plain arithmetic is used, so that the results
// are the same with every maths library.
#pragma once

#include "kith/queries.hpp"
#include "src/geometry/metric.hpp"

namespace kith {

/// Sets the members of `pairs` that compare its counts with those of a uniform field, if every axis is periodic.
/// `allPairs` is the weight of the pairs at any distance.
void correlate(PairCounts& pairs, const PairOptions& options, const Space<double>& space, double allPairs);

}  // namespace kith
