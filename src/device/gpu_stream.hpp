// Owners of CUDA's streams, events and pinned memory. Make and destroy them while their GPU is active.
#pragma once

#include <memory>

#include "src/device/cuda.hpp"

namespace kith {

template <auto kDestroy>
struct CudaDeleter {
  void operator()(auto* handle) const { kDestroy(handle); }
};

using OwnedStream = std::unique_ptr<CUstream_st, CudaDeleter<cudaStreamDestroy>>;
using OwnedEvent = std::unique_ptr<CUevent_st, CudaDeleter<cudaEventDestroy>>;
using OwnedPinnedMemory = std::unique_ptr<u8, CudaDeleter<cudaFreeHost>>;

/// A stream of the highest priority, which does not wait for the default stream.
OwnedStream makeUrgentStream();

OwnedEvent makeEvent(unsigned flags);
OwnedPinnedMemory makePinnedMemory(std::size_t bytes);

/// Pinned memory for the small copies of one stream. From pageable memory, CUDA makes the host wait for a copy, or
/// else may read the source after the call has returned.
class PinnedStage {
 public:
  static constexpr std::size_t kLargestCopy = 256 << 10;

  /// Does not wait, unless the stage is full. On return `from` may be changed.
  void upload(void* to, const void* from, std::size_t bytes, cudaStream_t stream);
  void download(void* to, const void* from, std::size_t bytes, cudaStream_t stream);

  /// Waits for `stream`, after which the whole stage is free again.
  void synchronize(cudaStream_t stream);

 private:
  static constexpr std::size_t kBytes = 4 * kLargestCopy;

  u8* reserve(std::size_t bytes, cudaStream_t stream);

  OwnedPinnedMemory memory_ = makePinnedMemory(kBytes);
  std::size_t used_ = 0;
};

}  // namespace kith
