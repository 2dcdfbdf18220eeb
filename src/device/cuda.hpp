// What the code that calls the CUDA runtime shares.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "src/device/device.hpp"

namespace kith {

/// Throws unless `status` is success.
void checkCuda(cudaError_t status);

inline cudaStream_t streamOf(const Device& device) { return static_cast<cudaStream_t>(device.stream()); }

int gpuAttribute(const Device& device, cudaDeviceAttr attribute);

/// What this build has code for, ascending: 90 for sm_90.
std::vector<int> builtArchitectures();

void copyRowsOnGpu(const Device& device, const RowCopy& rows);

}  // namespace kith
