#include "api/src/context_state.hpp"

#include <algorithm>

#include "comm/placement.hpp"
#include "support/environment.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

/// Starting CUDA takes about as long as one CPU thread takes to search this many points. It takes longer with NCCL,
/// and outside three dimensions, where kernels must be compiled.
constexpr i64 kPointsThatRepayQuickStart = 1 << 18;
constexpr i64 kPointsThatRepaySlowStart = 1 << 20;

constexpr double kDefaultNcclTimeout = 600;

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

    host_ = comm.hostShare();
    const int threads = options.threads > 0 ? options.threads : host_.threads;
    deviceOptions_ = {options.allocator, options.memory_limit, 1, threads};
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

int Context::State::defaultOrdinal() const {
  if (options_.gpu >= 0) return options_.gpu;
  if (options_.comm.kind == Comm::Kind::none) return std::max(gpuInUse(), 0);
  const int gpus = std::max(gpuCount(), 1);
  return (comm::launcherSpreadsRanks(host_.launcherRanks, gpus) ? host_.launcherRank : comm.localRank()) % gpus;
}

/// This rank's GPU when some rank gives points in device memory. If it has no such points itself, then the GPU that
/// the application uses is the best guess, since that is where its queries will be and its results are wanted.
int Context::State::ordinalBesideDevicePoints(const Points& points) const {
  const int holder = points.memory == Memory::device && points.axes[0] != nullptr ? gpuHolding(points.axes[0]) : -1;
  for (const int gpu : {points.count > 0 ? holder : -1, options_.gpu, holder, gpuOfLatestPoints_, gpuInUse()}) {
    if (gpu >= 0) return gpu;
  }
  return defaultOrdinal();
}

GpuInfo Context::State::defaultGpu() const { return findGpu(defaultOrdinal()); }

void Context::State::notify(const std::string& message) const {
  if (options_.on_notice) options_.on_notice(message);
}

Device& Context::State::gpuDevice(int ordinal) {
  if (ordinal < 0) ordinal = defaultOrdinal();
  for (const auto& device : devices_) {
    if (device->memory() == Memory::device && device->gpu() == ordinal) return *device;
  }
  const GpuInfo gpu = findGpu(ordinal);
  if (gpu.ordinal < 0) fail(ErrorCode::unavailable, "no GPU can be used: {}", gpu.problem);
  DeviceOptions options = deviceOptions_;
  options.gpu = ordinal;
  options.stream = options_.stream;
  return *devices_.emplace_back(makeGpuDevice(options));
}

const Runtime& Context::State::runtimeOn(Device& device) {
  const bool onGpu = device.memory() == Memory::device;
  const auto chosen = [&](const Runtime& runtime) {
    if (onGpu) latestOnGpu_ = &runtime;
    return &runtime;
  };
  for (const auto& backEnd : backEnds_) {
    if (backEnd->runtime.device.memory() != device.memory()) continue;
    if (!onGpu || !comm.any(&backEnd->runtime.device != &device)) return *chosen(backEnd->runtime);
  }
  const auto active = device.activate();
  const double timeout =
      options_.timeout > 0 ? options_.timeout : environmentNumber("KITH_TIMEOUT", kDefaultNcclTimeout);
  auto transport = comm::connect(comm, device, timeout, [&](const std::string& message) { notify(message); });
  const Runtime runtime{device, *devices_.front(), comm, *transport, monitor};
  auto backEnd = std::make_unique<BackEnd>(BackEnd{std::move(transport), runtime});
  comm.agree();
  return *chosen(backEnds_.emplace_back(std::move(backEnd))->runtime);
}

const Runtime& Context::State::runtimeOnGpuIfAny() {
  if (!whyNoGpu_) {
    const GpuInfo gpu = defaultGpu();
    const auto first = static_cast<int>(comm.min(gpu.ordinal < 0 ? comm.rank() : comm.size()));
    if (first == comm.size()) return runtimeOn(gpuDevice(gpu.ordinal));
    const std::string problem = comm.broadcast(gpu.problem, first);
    const bool anyDriver = comm.any(gpu.driverVersion > 0);
    whyNoGpu_ = anyDriver ? fmt::format("using the CPU, since rank {} can use no GPU: {}", first, problem) : "";
  }
  if (!whyNoGpu_->empty()) notify(*whyNoGpu_);
  return runtimeOn(*devices_.front());
}

const Runtime& Context::State::preferredRuntime() {
  const Backend wanted = wantedBackend();
  if (wanted == Backend::automatic) return runtimeOnGpuIfAny();
  return runtimeOn(wanted == Backend::cpu ? *devices_.front() : gpuDevice(-1));
}

std::pair<PointKind, const Runtime*> Context::State::admit(const Points& points) {
  // Whether any rank gives device points is known only after the vote, so it asks for both cases whether a rank must
  // leave the GPU that it used last. Without such a GPU it asks nothing of CUDA, which is slow to start.
  const Runtime* const latest = latestOnGpu_;
  std::array<i64, 4> any{};
  auto& [devicePoints, gpuStarted, movesForDevicePoints, movesForHostPoints] = any;
  devicePoints = points.memory == Memory::device ? 1 : 0;
  gpuStarted = devices_.size() > 1 ? 1 : 0;
  movesForDevicePoints = latest == nullptr || ordinalBesideDevicePoints(points) != latest->device.gpu() ? 1 : 0;
  movesForHostPoints = latest == nullptr || defaultOrdinal() != latest->device.gpu() ? 1 : 0;
  std::array<i64, 2> sums{points.count, deviceOptions_.threads};
  const PointKind kind = checkPoints(comm, points, {any, sums});
  ++treesBegun;

  const Backend wanted = wantedBackend();
  if (wanted != Backend::cpu && devicePoints != 0) {
    const int gpu = ordinalBesideDevicePoints(points);
    if (points.memory == Memory::device && points.count > 0) gpuOfLatestPoints_ = gpu;
    return {kind, movesForDevicePoints != 0 ? &runtimeOn(gpuDevice(gpu)) : latest};
  }
  const auto [total, threads] = sums;
  const bool startsQuickly = comm.size() == 1 && points.dimensions == 3;
  const bool repaysGpu =
      gpuStarted != 0 || total >= (startsQuickly ? kPointsThatRepayQuickStart : kPointsThatRepaySlowStart) * threads;
  if (wanted == Backend::cpu || (wanted == Backend::automatic && !repaysGpu)) {
    return {kind, &runtimeOn(*devices_.front())};
  }
  return {kind, movesForHostPoints != 0 ? &preferredRuntime() : latest};
}

}  // namespace kith
