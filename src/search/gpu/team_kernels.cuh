#pragma once

#include "src/search/kernels.hpp"

namespace kith::gpu {

/// Runs the general search for a task, with a warp for a team. If the task has retries, `retryCount` points to their
/// number, in device memory.
template <template <class> class Task, class Real>
void runByTeams(Device& device, const Task<Real>& task, const u32* retryCount = nullptr);

}  // namespace kith::gpu
