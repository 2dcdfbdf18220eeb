#pragma once

#include "src/device/gpu_stream.hpp"
#include "support/interruption.hpp"

namespace kith::gpu {

/// What `awaitOrInterrupt` writes. It is past any number of queries.
inline constexpr u32 kInterrupted = 1U << 31;

/// Waits for the device. If the call is interrupted meanwhile, it writes `kInterrupted` to a word that the running
/// kernel watches, and throws. Any other write to that word must have ended before the kernel was launched.
inline void awaitOrInterrupt(Device& device, u32* watched) {
  while (cudaStreamQuery(streamOf(device)) == cudaErrorNotReady) {
    if (!Interruptible::poll()) continue;
    const OwnedStream beside = makeUrgentStream();
    checkCuda(cudaMemcpyAsync(watched, &kInterrupted, sizeof kInterrupted, cudaMemcpyHostToDevice, beside.get()));
    checkCuda(cudaStreamSynchronize(beside.get()));
    device.synchronize();
    Interruptible::throwIfStopped();
  }
}

}  // namespace kith::gpu
