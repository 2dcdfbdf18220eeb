// What the check does with GPUs as an application would, behind the library's back. It goes to CUDA's driver directly.
#pragma once

#include <memory>
#include <set>

namespace kith::cli::check {

/// The GPUs on which this process has a context. Asking makes none. Empty if there is no driver.
std::set<int> gpusWithContext();

/// The GPU after `gpu`, among those that this process sees, in a circle.
int nextGpu(int gpu);

/// Makes `gpu` the calling thread's current one, as cudaSetDevice does, for as long as the result lives.
/// Null if it cannot, as where each GPU admits only one process.
[[nodiscard]] std::shared_ptr<void> useGpu(int gpu);

/// cudaStreamPerThread.
void* perThreadStream();

}  // namespace kith::cli::check
