#include "src/device/gpu_device.hpp"
#include "support/require.hpp"

namespace kith {

GpuInfo findGpu(int /*ordinal*/) { return {.problem = "this Kith was built without CUDA"}; }

int gpuCount() { return 0; }

int gpuInUse() { return -1; }

int gpuHolding(const void* /*pointer*/) { return -1; }

std::shared_ptr<Device> makeGpuDevice(const DeviceOptions& /*options*/) {
  fail(ErrorCode::unavailable, "{}", findGpu(0).problem);
}

}  // namespace kith
