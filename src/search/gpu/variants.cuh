// The variants of a tuned kernel. The common ones are compiled with the library, and the rest when first used.
#pragma once

#include <string>

#include "src/jit/gpu_kernel.hpp"

namespace kith::gpu {

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, Kernel::kResidentBlocks)
    entry(const __grid_constant__ typename Kernel::Arguments arguments) {
  Kernel::run(arguments);
}

template <class Kernel>
const void* built() {
  return reinterpret_cast<const void*>(entry<Kernel>);
}

/// The kernel class `name<Real, dimensions more>` of `header`. `builtFor3D` may be null.
template <class Real>
jit::GpuKernel variant(const Device& device, const char* header, const char* name, int dimensions,
                       const std::string& more, const void* builtFor3D) {
  const std::string type =
      std::string(name) + (sizeof(Real) == 4 ? "<float, " : "<double, ") + std::to_string(dimensions) + more + ">";
  return {device, {header, type}, dimensions == 3 ? builtFor3D : nullptr};
}

}  // namespace kith::gpu
