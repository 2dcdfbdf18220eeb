#include "src/device/gpu_stream.hpp"

#include <cstring>
#include <utility>

namespace kith {

OwnedStream makeUrgentStream() {
  int highest = 0;
  checkCuda(cudaDeviceGetStreamPriorityRange(nullptr, &highest));
  cudaStream_t stream = nullptr;
  checkCuda(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest));
  return OwnedStream(stream);
}

OwnedEvent makeEvent(unsigned flags) {
  cudaEvent_t event = nullptr;
  checkCuda(cudaEventCreateWithFlags(&event, flags));
  return OwnedEvent(event);
}

OwnedPinnedMemory makePinnedMemory(std::size_t bytes) {
  void* memory = nullptr;
  checkCuda(cudaMallocHost(&memory, bytes));
  return OwnedPinnedMemory(static_cast<u8*>(memory));
}

void PinnedStage::upload(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  u8* const staged = reserve(bytes, stream);
  std::memcpy(staged, from, bytes);
  checkCuda(cudaMemcpyAsync(to, staged, bytes, cudaMemcpyHostToDevice, stream));
}

void PinnedStage::download(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  u8* const staged = reserve(bytes, stream);
  checkCuda(cudaMemcpyAsync(staged, from, bytes, cudaMemcpyDeviceToHost, stream));
  synchronize(stream);
  std::memcpy(to, staged, bytes);
}

void PinnedStage::synchronize(cudaStream_t stream) {
  checkCuda(cudaStreamSynchronize(stream));
  used_ = 0;
}

u8* PinnedStage::reserve(std::size_t bytes, cudaStream_t stream) {
  const auto padded = static_cast<std::size_t>(roundUp(static_cast<i64>(bytes), 64));
  if (used_ + padded > kBytes) synchronize(stream);
  return memory_.get() + std::exchange(used_, used_ + padded);
}

}  // namespace kith
