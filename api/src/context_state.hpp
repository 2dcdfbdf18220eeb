#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "domain/input/checks.hpp"
#include "domain/runtime/runtime.hpp"
#include "kith/context.hpp"
#include "src/device/gpu_device.hpp"

namespace kith {

class Context::State {
 public:
  explicit State(const ContextOptions& options);

  /// Checks the points of a new tree, counts it, and chooses its back end. Collective, under a guard: one vote, unless
  /// the back end is new or on other GPUs than the last.
  std::pair<PointKind, const Runtime*> admit(const Points& points);

  /// The GPU back end if it may and can be used, else the CPU's. Collective, under a guard.
  const Runtime& preferredRuntime();

  /// The device that host points would go to.
  GpuInfo defaultGpu() const;

  /// Not collective.
  Device& gpuDevice(int ordinal);

  /// The host, and each GPU that has been used.
  const std::vector<std::shared_ptr<Device>>& devices() const { return devices_; }

  comm::Communicator comm;
  Monitor monitor;
  i64 treesBegun = 0;  ///< Raised straight after a vote, so that it stays the same on all ranks if one fails.

 private:
  struct BackEnd {
    std::unique_ptr<comm::Transport> transport;
    Runtime runtime;
  };

  Backend wantedBackend() const;
  int defaultOrdinal() const;
  int ordinalBesideDevicePoints(const Points& points) const;
  const Runtime& runtimeOn(Device& device);
  const Runtime& runtimeOnGpuIfAny();
  void notify(const std::string& message) const;

  ContextOptions options_;
  DeviceOptions deviceOptions_;
  std::vector<std::shared_ptr<Device>> devices_;
  std::vector<std::unique_ptr<BackEnd>> backEnds_;  ///< Made by all ranks together, so as many on each.
  const Runtime* latestOnGpu_ = nullptr;
  std::optional<std::string> whyNoGpu_;  ///< Once some rank is known to have none: the notice to give, if any.
  comm::HostShare host_;
  int gpuOfLatestPoints_ = -1;
};

}  // namespace kith
