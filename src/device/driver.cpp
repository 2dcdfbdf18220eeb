#include "src/device/driver.hpp"

#include "support/require.hpp"

namespace kith {

Driver::Driver() {
  library_.bind(retainPrimaryContext, "cuDevicePrimaryCtxRetain");
  library_.bind(currentContext, "cuCtxGetCurrent");
  library_.bind(setCurrentContext, "cuCtxSetCurrent");
  library_.bind(pointerAttributes, "cuPointerGetAttributes");
  library_.bind(loadLibrary, "cuLibraryLoadData");
  library_.bind(findKernel, "cuLibraryGetKernel");
  library_.bind(setKernelAttribute, "cuKernelSetAttribute");
  library_.bind(launch, "cuLaunchKernel");
  library_.bind(describe_, "cuGetErrorString");
}

const Driver* Driver::find() {
  static const Driver driver;
  return driver.library_ ? &driver : nullptr;
}

const Driver& Driver::instance() {
  if (find() == nullptr) fail(ErrorCode::unavailable, "no NVIDIA driver for CUDA 12 or later was found");
  return *find();
}

void Driver::check(CUresult status, const char* when) const {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  describe_(status, &text);
  fail(status == CUDA_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::device, "CUDA failed {}: {}", when,
       text != nullptr ? text : "unknown error");
}

}  // namespace kith
