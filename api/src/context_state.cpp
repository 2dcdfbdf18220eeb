#include "api/src/context_state.hpp"

#include <algorithm>
#include <cmath>

#include "src/device/cores.hpp"
#include "support/environment.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

/// Starting CUDA takes about as long as one CPU thread takes to search this many points.
constexpr i64 kPointsThatRepayGpu = 1 << 20;

constexpr double kDefaultNcclTimeout = 600;

/// Ranks that are bound to the same cores divide them.
int shareOfCores(comm::Communicator& comm) {
  const Cores cores = availableCores();
  const std::size_t binding = std::hash<std::string>{}(fmt::format("{} {} {}", hostName(), cores.first, cores.count));
  const auto sharers = static_cast<int>(std::ranges::count(comm.allGather<std::size_t>({&binding, 1}), binding));
  return cores.requested > 0 ? cores.requested : std::max(cores.count / sharers, 1);
}

}  // namespace

Context::State::State(const ContextOptions& options) : comm(options.comm), options_(options) {
  comm.guard([&] {
    require(options.device == Backend::automatic || options.device == Backend::cpu || options.device == Backend::gpu,
            "there is no back end {}", static_cast<int>(options.device));
    require(options.threads >= 0, "the number of threads is negative: {}", options.threads);
    require(options.timeout >= 0, "the timeout must be 0 or more, not {}", options.timeout);
    require(static_cast<bool>(options.allocator.allocate) == static_cast<bool>(options.allocator.deallocate),
            "an allocator needs both allocate and deallocate");
    if (options.timeout > 0) comm.setTimeout(options.timeout);
    comm.requireSame(fmt::format("device={}", std::array{"auto", "cpu", "gpu"}.at(static_cast<int>(wantedBackend()))));

    const int share = shareOfCores(comm);
    deviceOptions_ = {options.allocator, options.memory_limit, 1, options.threads > 0 ? options.threads : share};
    DeviceOptions host = deviceOptions_;
    host.sharers = comm.localSize();
    if (wantedBackend() == Backend::gpu) host.memoryLimit = 0;
    devices_.push_back(makeHostDevice(host));
    comm.beforePassingTurn([this] {
      for (const auto& device : devices_) device->drain();
    });
    monitor.onProgress = options.on_progress;
    if (options.device == Backend::gpu) {
      const GpuInfo gpu = defaultGpu();
      if (gpu.ordinal < 0) fail(ErrorCode::unavailable, "no GPU can be used: {}", gpu.problem);
    }
  });
}

Backend Context::State::wantedBackend() const {
  return options_.device == Backend::automatic && comm::requestedTransport() == "nccl" ? Backend::gpu : options_.device;
}

GpuInfo Context::State::defaultGpu() const {
  return findGpu(options_.gpu, options_.comm.kind == Comm::Kind::none ? -1 : comm.localRank());
}

void Context::State::notify(const std::string& message) const {
  if (options_.on_notice) options_.on_notice(message);
}

Device& Context::State::gpuDevice(int ordinal) {
  for (const auto& device : devices_) {
    if (device->memory() == Memory::device && device->gpu() == ordinal) return *device;
  }
  const GpuInfo gpu = ordinal < 0 ? defaultGpu() : findGpu(ordinal, -1);
  if (gpu.ordinal < 0) fail(ErrorCode::unavailable, "no GPU can be used: {}", gpu.problem);
  if (ordinal < 0) return gpuDevice(gpu.ordinal);
  DeviceOptions options = deviceOptions_;
  options.gpu = ordinal;
  options.stream = options_.stream;
  return *devices_.emplace_back(makeGpuDevice(options));
}

const Runtime& Context::State::runtimeOn(Device& device) {
  for (const auto& backEnd : backEnds_) {
    if (!comm.any(&backEnd->runtime.device != &device)) return backEnd->runtime;
  }
  const auto active = device.activate();
  const double timeout =
      options_.timeout > 0 ? options_.timeout : environmentNumber("KITH_TIMEOUT", kDefaultNcclTimeout);
  auto transport = comm::connect(comm, device, timeout, [&](const std::string& message) { notify(message); });
  const Runtime runtime{device, *devices_.front(), comm, *transport, monitor};
  auto backEnd = std::make_unique<BackEnd>(BackEnd{std::move(transport), runtime});
  comm.agree();
  return backEnds_.emplace_back(std::move(backEnd))->runtime;
}

const Runtime& Context::State::runtimeOnGpu(int ordinal, bool required) {
  if (required) return runtimeOn(gpuDevice(ordinal));
  const GpuInfo gpu = defaultGpu();
  if (!comm.any(gpu.ordinal < 0)) return runtimeOn(gpuDevice(gpu.ordinal));
  if (comm.any(gpu.driverVersion > 0)) {
    const auto first = static_cast<int>(comm.min(gpu.ordinal < 0 ? comm.rank() : comm.size()));
    notify(fmt::format("using the CPU, since rank {} can use no GPU: {}", first, comm.broadcast(gpu.problem, first)));
  }
  return runtimeOn(*devices_.front());
}

const Runtime& Context::State::preferredRuntime() {
  const Backend wanted = wantedBackend();
  return wanted == Backend::cpu ? runtimeOn(*devices_.front()) : runtimeOnGpu(-1, wanted == Backend::gpu);
}

const Runtime& Context::State::runtimeFor(const Points& points) {
  const Backend wanted = wantedBackend();
  if (wanted != Backend::cpu && comm.any(points.memory == Memory::device)) {
    return runtimeOnGpu(points.memory == Memory::device && points.count > 0 ? gpuHolding(points.axes[0]) : -1, true);
  }
  if (wanted != Backend::automatic) return preferredRuntime();
  const bool started = comm.any(devices_.size() > 1);
  const bool many = comm.sum(points.count) >= kPointsThatRepayGpu * comm.sum(deviceOptions_.threads);
  return started || many ? preferredRuntime() : runtimeOn(*devices_.front());
}

}  // namespace kith
