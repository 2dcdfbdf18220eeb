// The executor's loops on the GPU. Include "src/device/executor.hpp" instead.
#pragma once

#include <algorithm>

#include "src/device/buffer.hpp"
#include "src/device/cuda.hpp"
#include "src/device/warp_reduce.cuh"

namespace kith::gpu {

inline constexpr int kLoopThreads = 256;

template <class Body>
__global__ void __launch_bounds__(kLoopThreads) forEachKernel(i64 count, const __grid_constant__ Body body) {
  const i64 i = i64{blockIdx.x} * kLoopThreads + threadIdx.x;
  if (i < count) body(i);
}

template <class Body>
void forEach(const Device& device, i64 count, const Body& body) {
  if (count <= 0) return;
  forEachKernel<<<divideUp(count, kLoopThreads), kLoopThreads, 0, streamOf(device)>>>(count, body);
  checkCuda(cudaGetLastError());
}

template <class T, class Map, class Combine>
__global__ void __launch_bounds__(kLoopThreads)
    reduceKernel(i64 count, T identity, const __grid_constant__ Map map, Combine combine, T* partial) {
  __shared__ alignas(T) u8 storage[kLoopThreads / 32 * sizeof(T)];
  T* const ofWarp = reinterpret_cast<T*>(storage);
  T value = identity;
  for (i64 i = blockIdx.x * kLoopThreads + threadIdx.x; i < count; i += gridDim.x * kLoopThreads) {
    value = combine(value, map(i));
  }
  value = reduceWarp(value, combine);
  if (threadIdx.x % 32 == 0) ofWarp[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x > 0) return;
#pragma unroll 1
  for (int warp = 1; warp < kLoopThreads / 32; ++warp) value = combine(value, ofWarp[warp]);
  partial[blockIdx.x] = value;
}

template <class T, class Map, class Combine>
T reduce(Device& device, i64 count, T identity, const Map& map, const Combine& combine) {
  if (count <= 0) return identity;
  // A thread for each item while they are few; then several items a thread, to leave the host fewer to fold.
  const i64 blocks = divideUp(count, kLoopThreads);
  Buffer<T> partial(device, std::clamp<i64>(blocks / 4, lesser<i64>(blocks, 256), 1024));
  reduceKernel<<<partial.size(), kLoopThreads, 0, streamOf(device)>>>(count, identity, map, combine, partial.data());
  checkCuda(cudaGetLastError());
  for (const T& value : partial.download()) identity = combine(identity, value);
  return identity;
}

}  // namespace kith::gpu
