#pragma once

#include "src/device/cuda.hpp"

namespace kith {

/// A memory pool that keeps what is freed into it. Make and destroy it while its GPU is active.
///
/// CUDA's own pool is emptied and kept for the next owner, and never destroyed: destroying one can crash or hang
/// the driver if another thread is waiting for a stream.
class GpuPool {
 public:
  explicit GpuPool(int gpu);
  ~GpuPool();
  GpuPool(const GpuPool&) = delete;
  GpuPool& operator=(const GpuPool&) = delete;

  cudaMemPool_t get() const { return pool_; }
  i64 reservedBytes() const { return bytes(cudaMemPoolAttrReservedMemCurrent); }
  i64 usedBytes() const { return bytes(cudaMemPoolAttrUsedMemCurrent); }

 private:
  i64 bytes(cudaMemPoolAttr which) const;

  int gpu_;
  cudaMemPool_t pool_;
};

}  // namespace kith
