#pragma once

#include "src/search/kernels.hpp"

namespace kith::gpu {

/// kNN by one warp a query: for any k, dimension and spread of queries. If the task has retries, `count` is
/// their number, in device memory.
template <class Real>
void runByTeams(Device& device, const NearestTask<Real>& task, const u32* count);

}  // namespace kith::gpu
