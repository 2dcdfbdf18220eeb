#include "check/cuda_driver.hpp"

#include <cstdint>

#include "support/shared_library.hpp"

namespace kith::cli::check {
namespace {

/// Declared here, so that the command builds without CUDA. Each call returns 0 if it succeeds.
struct CudaDriver {
  CudaDriver() {
    int (*start)(unsigned flags) = nullptr;
    int (*countGpus)(int* count) = nullptr;
    library.bind(start, "cuInit");
    library.bind(countGpus, "cuDeviceGetCount");
    library.bind(contextState, "cuDevicePrimaryCtxGetState");
    library.bind(retainContext, "cuDevicePrimaryCtxRetain");
    library.bind(currentContext, "cuCtxGetCurrent");
    library.bind(setCurrentContext, "cuCtxSetCurrent");
    if (library && start(0) == 0) countGpus(&gpus);
  }

  static const CudaDriver& instance() {
    static const CudaDriver driver;
    return driver;
  }

  SharedLibrary library{{"KITH_DRIVER_LIBRARY", {"libcuda.so.1"}, {}}};
  int gpus = 0;
  int (*contextState)(int gpu, unsigned* flags, int* isActive) = nullptr;
  int (*retainContext)(void** context, int gpu) = nullptr;
  int (*currentContext)(void** context) = nullptr;
  int (*setCurrentContext)(void* context) = nullptr;
};

}  // namespace

std::set<int> gpusWithContext() {
  const CudaDriver& driver = CudaDriver::instance();
  std::set<int> found;
  for (int gpu = 0; gpu < driver.gpus; ++gpu) {
    unsigned flags = 0;
    int isActive = 0;
    if (driver.contextState(gpu, &flags, &isActive) == 0 && isActive != 0) found.insert(gpu);
  }
  return found;
}

int nextGpu(int gpu) { return gpu + 1 < CudaDriver::instance().gpus ? gpu + 1 : 0; }

std::shared_ptr<void> useGpu(int gpu) {
  const CudaDriver& driver = CudaDriver::instance();
  void* before = nullptr;
  void* context = nullptr;
  if (gpu >= driver.gpus || driver.currentContext(&before) != 0 || driver.retainContext(&context, gpu) != 0 ||
      driver.setCurrentContext(context) != 0) {
    return nullptr;
  }
  return {context, [&driver, before](void*) { driver.setCurrentContext(before); }};
}

void* perThreadStream() {
  return reinterpret_cast<void*>(std::uintptr_t{2});  // NOLINT(performance-no-int-to-ptr): CUDA defines it so
}

}  // namespace kith::cli::check
