#include "session/device_choice.hpp"

#include <cstdlib>

#include "io/arrays/host_arrays.hpp"
#include "support/environment.hpp"

namespace kith::cli {
namespace {

// The seconds that it takes to start and end CUDA, and NCCL as well.
constexpr double kOneGpuSeconds = 0.3;
constexpr double kManyGpusSeconds = 1.5;

/// Whether the GPU could be opened. If not, the library says why when it is asked to use it.
bool openGpu(Context& context) {
  try {
    context.copy(io::hostArray(0, 1, Scalar::int32), Memory::device);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool DeviceChoice::favoursGpu(double seconds) {
  if (asked_ != Backend::automatic) return asked_ == Backend::gpu;
  const auto threads = static_cast<double>(world_.sum(world_.hostShare().threads));
  const bool repays = seconds / threads > (world_.size() == 1 ? kOneGpuSeconds : kManyGpusSeconds);
  return world_.any(repays || environmentText("KITH_TRANSPORT") == "nccl");
}

void DeviceChoice::expect(double seconds) {
  seconds_ = seconds_.value_or(0) + seconds;
  if (starter_ || !favoursGpu(*seconds_)) return;
  // CUDA sets up eight queues unless it is told otherwise, and a lone rank keeps no more than two busy. Without MPI,
  // no other thread reads the environment.
  if (world_.handle().kind == Comm::Kind::none) ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
  world_.agree();
  starter_.emplace(ContextOptions{.comm = world_.handle()});
  started_ = std::async(std::launch::async | std::launch::deferred, openGpu, std::ref(*starter_));
}

Backend DeviceChoice::settle() {
  if (!starter_) return seconds_ ? Backend::cpu : asked_;
  const bool anyFailed = world_.any(!started_.get());
  starter_.reset();
  return anyFailed ? asked_ : Backend::gpu;
}

}  // namespace kith::cli
