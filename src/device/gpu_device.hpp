// Finding and opening GPUs. In a build without CUDA there are none.
#pragma once

#include <string>

#include "src/device/device.hpp"

namespace kith {

struct GpuInfo {
  int ordinal = -1;  ///< -1 if there is no GPU to use; `problem` then says why.
  std::string problem;
  std::string name;
  std::string uuid;
  int computeCapability = 0;
  int driverVersion = 0;
  i64 memory = 0;
};

GpuInfo findGpu(int ordinal);

int gpuCount();

/// The calling thread's current GPU, or -1 if it has neither chosen nor used one.
int gpuInUse();

/// The device whose kernels can read `pointer`, or -1 for plain host memory.
int gpuHolding(const void* pointer);

std::shared_ptr<Device> makeGpuDevice(const DeviceOptions& options);

}  // namespace kith
