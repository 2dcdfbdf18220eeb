#pragma once

#include "src/search/kernels.hpp"

namespace kith::gpu {

/// kNN by one warp a query: for any k, dimension and spread of queries. `groups`, if given, is a count and then a list
/// of the groups of 32 queries to search; the host need not know them.
template <class Real>
void runByTeams(Device& device, const NearestTask<Real>& task, const u32* groups);

}  // namespace kith::gpu
