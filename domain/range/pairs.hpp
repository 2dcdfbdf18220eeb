#pragma once

#include "domain/forest.hpp"

namespace kith::KITH_BACKEND {

/// Collective.
template <class Real>
PairCounts countPairs(const Forest<Real>& forest, const PairOptions& options);

}  // namespace kith::KITH_BACKEND
