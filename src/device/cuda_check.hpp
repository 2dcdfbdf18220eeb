#pragma once

#include <cuda_runtime_api.h>

#include "src/device/device.hpp"

namespace kith {

/// Throws unless `status` is success.
void checkCuda(cudaError_t status);

inline cudaStream_t streamOf(const Device& device) { return static_cast<cudaStream_t>(device.stream()); }

int gpuAttribute(const Device& device, cudaDeviceAttr attribute);

}  // namespace kith
