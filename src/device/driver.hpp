#pragma once

#include <cuda.h>

#include "support/shared_library.hpp"

namespace kith {

/// The calls of CUDA's driver that its runtime lacks, or has only with side effects. They are looked up when first
/// needed, since linking to the driver would tie the program to GPU machines.
struct Driver {
  /// Throws if there is no driver for CUDA 12 or later.
  static const Driver& instance();

  /// As `instance`, but null if there is none.
  static const Driver* find();

  /// Throws unless `status` is success. `when` completes "CUDA failed ...".
  void check(CUresult status, const char* when) const;

  decltype(&cuDevicePrimaryCtxRetain) retainPrimaryContext = nullptr;
  decltype(&cuCtxGetCurrent) currentContext = nullptr;
  decltype(&cuCtxSetCurrent) setCurrentContext = nullptr;
  decltype(&cuPointerGetAttributes) pointerAttributes = nullptr;
  decltype(&cuLibraryLoadData) loadLibrary = nullptr;
  decltype(&cuLibraryGetKernel) findKernel = nullptr;
  decltype(&cuKernelSetAttribute) setKernelAttribute = nullptr;
  decltype(&cuLaunchKernel) launch = nullptr;

 private:
  Driver();

  SharedLibrary library_{{"KITH_DRIVER_LIBRARY", {"libcuda.so.1"}, {}}};
  decltype(&cuGetErrorString) describe_ = nullptr;
};

}  // namespace kith
