// NVTX only names the phases for profilers, and a toolkit that is installed in parts may lack it.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <tuple>

#include "src/device/driver.hpp"
#include "src/device/gpu_device.hpp"
#include "src/device/gpu_pool.hpp"
#include "src/device/gpu_stream.hpp"
#include "src/device/pinned_ring.hpp"
#include "src/device/quarantine.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

struct Place {
  enum class Kind { pageable, pinnedOrManaged, device };
  Kind kind = Kind::pageable;
  int gpu = -1;
};

/// Asks the driver, since the runtime would first make a context on the thread's current GPU, which is often GPU 0.
Place placeOf(const void* pointer) {
  const Driver* const driver = Driver::find();
  unsigned type = 0;
  unsigned managed = 0;
  int gpu = -1;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, names.size()> values{&type, &managed, &gpu};
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  if (driver == nullptr ||
      driver->pointerAttributes(names.size(), names.data(), values.data(), address) != CUDA_SUCCESS)
    return {};
  if (type == 0) return {};
  return {type == CU_MEMORYTYPE_DEVICE && managed == 0 ? Place::Kind::device : Place::Kind::pinnedOrManaged, gpu};
}

class GpuDevice final : public Device {
 public:
  explicit GpuDevice(const DeviceOptions& options) : Device(Memory::device, options) {
    // Never released, just as the runtime keeps a context until the process ends.
    driver_.check(driver_.retainPrimaryContext(&context_, gpu()), "to open the GPU");
    const auto active = enter();
    driver_.check(switchStatus_, "to switch to the GPU");
    owned_ = std::make_unique<Owned>(gpu());
  }

  ~GpuDevice() override {
    const auto active = enter();
    if (gpusAreInQuarantine()) std::ignore = owned_.release();  // freeing pinned memory waits for the whole device
    owned_.reset();
  }

  GpuDevice(const GpuDevice&) = delete;
  GpuDevice& operator=(const GpuDevice&) = delete;

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes == 0) return;
    using enum Place::Kind;
    const Place::Kind target = placeOf(to).kind;
    const Place::Kind source = placeOf(from).kind;
    if (source == pageable && target == device) return copyToGpu(to, static_cast<const u8*>(from), bytes);
    if (source == device && target == pageable) return copyToHost(static_cast<u8*>(to), from, bytes);
    checkCuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, streamOf(*this)));
    if (source != device || target != device) synchronize();
  }

  void fill(void* to, u8 byte, std::size_t bytes) override {
    if (bytes > 0) checkCuda(cudaMemsetAsync(to, byte, bytes, streamOf(*this)));
  }

  void copyRows(const RowCopy& rows) override { copyRowsOnGpu(*this, rows); }

  void upload(void* to, i64 bytes, i64 unit, const PieceVisitor& fill) override {
    synchronize();
    owned_->ring.upload(*this, to, bytes, unit, fill);
  }

  void download(const void* from, i64 bytes, const PieceVisitor& drain) override {
    synchronize();
    owned_->ring.download(*this, from, bytes, drain);
  }

  void copyFromPeer(void* to, const void* from, std::size_t bytes) override {
    // A plain copy from another GPU's pool works only where this GPU has access to that pool.
    const int source = placeOf(from).gpu;
    if (source < 0 || source == gpu()) return copy(to, from, bytes);
    checkCuda(cudaMemcpyPeerAsync(to, gpu(), from, source, bytes, streamOf(*this)));
  }

  void shareWith(std::span<const int> gpus) override {
    setSharers(std::max(static_cast<int>(std::ranges::count(gpus, gpu())), 1));
    for (const int peer : std::set(gpus.begin(), gpus.end())) {
      int reaches = 0;
      if (peer != gpu()) checkCuda(cudaDeviceCanAccessPeer(&reaches, peer, gpu()));
      const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, peer}, cudaMemAccessFlagsProtReadWrite};
      // Without access, the driver copies through the host.
      if (reaches != 0 && cudaMemPoolSetAccess(pool(), &access, 1) != cudaSuccess) cudaGetLastError();
    }
  }

  void drain() noexcept override {
    const auto active = enter();
    if (!gpusAreInQuarantine()) cudaDeviceSynchronize();
  }

  void synchronize() override {
    driver_.check(switchStatus_, "to switch to the GPU");
    stage().synchronize(streamOf(*this));
  }

  void releaseCache() override {
    const auto active = activate();
    drain();
    checkCuda(cudaMemPoolTrimTo(pool(), 0));
  }

  void leaveRoom(i64 bytes) override {
    roomIsKnown_ = false;  // the library is about to take some
    if (freeOutsidePool() >= bytes) return;
    drain();  // the pool gives up a block only once the host has seen its last work end
    const i64 kept = owned_->pool.reservedBytes() - (bytes - freeOutsidePool());
    checkCuda(cudaMemPoolTrimTo(pool(), std::max<i64>(kept, 0)));
  }

  std::shared_ptr<const Moment> now() override { return std::make_shared<Event>(*this); }

  Interval overlap(const std::function<void()>& background, const std::function<void()>& foreground) override {
    if (!overlaps()) return Device::overlap(background, foreground);
    cudaStream_t usual = streamOf(*this);
    cudaStream_t urgent = owned_->urgent.get();
    const auto forked = std::make_shared<Event>(*this);
    background();
    const auto backgroundDone = now();

    forked->makeWait(urgent);
    setStream(urgent);
    try {
      foreground();
      const auto foregroundDone = std::make_shared<Event>(*this);
      foregroundDone->makeWait(usual);
      setStream(usual);
      return {forked, backgroundDone, foregroundDone};
    } catch (...) {
      cudaStreamSynchronize(urgent);
      setStream(usual);
      throw;
    }
  }

  // A caller's allocator may count on all work being in one stream.
  bool overlaps() const override { return !hasCallersAllocator() && !isInForeground(); }

  std::shared_ptr<void> activate() const override {
    roomIsKnown_ = false;  // the caller has run since, and may have allocated
    return enter();
  }

#ifdef NVTX_VERSION
  void markRange(const char* name) noexcept override {
    if (name != nullptr) {
      nvtxRangePushA(name);
    } else {
      nvtxRangePop();
    }
  }
#endif

 protected:
  void* take(std::size_t bytes) override {
    // The first attempt may fail for want of blocks that another stream is about to free.
    for (int attempt = 0; attempt < 2; ++attempt) {
      void* block = nullptr;
      const cudaError_t status = cudaMallocFromPoolAsync(&block, bytes, pool(), streamOf(*this));
      if (status != cudaErrorMemoryAllocation) {
        checkCuda(status);
        return block;
      }
      cudaGetLastError();
      releaseCache();  // the failed attempt may have left the pool holding all there is
    }
    return nullptr;
  }

  void giveBack(void* block, std::size_t /*bytes*/, bool drained) noexcept override {
    // A result can outlive the caller's stream.
    cudaFreeAsync(block, drained ? cudaStreamLegacy : streamOf(*this));
  }

  i64 freeBytes() const override {
    if (!roomIsKnown_.exchange(true)) {
      const i64 cached = owned_->pool.reservedBytes() - owned_->pool.usedBytes();
      room_ = freeOutsidePool() + cached + heldBytes();
    }
    return std::max<i64>(room_ - heldBytes(), 0);
  }

 private:
  /// What has to be made and destroyed while the GPU is active.
  struct Owned {
    explicit Owned(int gpu) : pool(gpu) {}

    GpuPool pool;
    OwnedStream urgent = makeUrgentStream();
    PinnedStage usualStage;
    PinnedStage urgentStage;
    PinnedRing ring;
    std::vector<OwnedEvent> spareEvents;
  };

  /// The end of the work that is in the device's stream when this is made.
  class Event final : public Moment {
   public:
    explicit Event(GpuDevice& device) : device_(device.shared_from_this(), &device) {
      std::vector<OwnedEvent>& spare = device.owned_->spareEvents;
      if (spare.empty()) spare.push_back(makeEvent(cudaEventDefault));
      checkCuda(cudaEventRecord(spare.back().get(), streamOf(device)));
      event_ = std::move(spare.back());
      spare.pop_back();
    }

    ~Event() override { device_->owned_->spareEvents.push_back(std::move(event_)); }
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;

    void makeWait(cudaStream_t stream) const { checkCuda(cudaStreamWaitEvent(stream, event_.get())); }

    bool hasPassed() const override {
      const auto active = device_->enter();
      return cudaEventQuery(event_.get()) != cudaErrorNotReady;
    }

    double secondsAfter(const Moment& earlier) const override {
      const auto active = device_->enter();
      cudaEvent_t start = dynamic_cast<const Event&>(earlier).event_.get();
      checkCuda(cudaEventSynchronize(start));
      checkCuda(cudaEventSynchronize(event_.get()));
      float milliseconds = 0;
      checkCuda(cudaEventElapsedTime(&milliseconds, start, event_.get()));
      return 1e-3 * milliseconds;
    }

   private:
    std::shared_ptr<GpuDevice> device_;
    OwnedEvent event_;
  };

  /// Goes by the driver's contexts, because going back with cudaSetDevice would make one on a GPU that was current
  /// only by default: GPU 0, in every rank of a node.
  std::shared_ptr<void> enter() const {
    CUcontext before = nullptr;
    int current = -1;
    noteSwitch(driver_.currentContext(&before));
    if (before == context_) return nullptr;
    // The caller's stream and arrays belong to the caller's own context, if there is one on this GPU.
    if (before != nullptr && cudaGetDevice(&current) == cudaSuccess && current == gpu()) return nullptr;
    noteSwitch(driver_.setCurrentContext(context_));
    // The result may outlive this device, and a context that cannot be set again has been destroyed by its owner.
    return {nullptr, [&driver = driver_, before](void*) { driver.setCurrentContext(before); }};
  }

  /// Destructors switch too, so a failure is kept for `synchronize` to throw.
  void noteSwitch(CUresult status) const {
    if (status != CUDA_SUCCESS) switchStatus_ = status;
  }

  void copyToGpu(void* to, const u8* from, std::size_t bytes) {
    if (bytes <= PinnedStage::kLargestCopy) return stage().upload(to, from, bytes, streamOf(*this));
    upload(to, static_cast<i64>(bytes), 1,
           [=](std::span<u8> piece, i64 offset) { std::memcpy(piece.data(), from + offset, piece.size()); });
  }

  void copyToHost(u8* to, const void* from, std::size_t bytes) {
    if (bytes <= PinnedStage::kLargestCopy) return stage().download(to, from, bytes, streamOf(*this));
    download(from, static_cast<i64>(bytes),
             [=](std::span<u8> piece, i64 offset) { std::memcpy(to + offset, piece.data(), piece.size()); });
  }

  bool isInForeground() const { return stream() == owned_->urgent.get(); }
  PinnedStage& stage() { return isInForeground() ? owned_->urgentStage : owned_->usualStage; }
  cudaMemPool_t pool() const { return owned_->pool.get(); }

  static i64 freeOutsidePool() {
    std::size_t free = 0;
    std::size_t total = 0;
    checkCuda(cudaMemGetInfo(&free, &total));
    return static_cast<i64>(free);
  }

  const Driver& driver_ = Driver::instance();
  CUcontext context_ = nullptr;
  std::unique_ptr<Owned> owned_;
  mutable i64 room_ = 0;  ///< Free, cached or held.
  // Results may be freed on any thread.
  mutable std::atomic<bool> roomIsKnown_ = false;
  mutable std::atomic<CUresult> switchStatus_ = CUDA_SUCCESS;
};

GpuInfo describeGpu(int ordinal) {
  cudaDeviceProp properties{};
  checkCuda(cudaGetDeviceProperties(&properties, ordinal));
  GpuInfo info{.ordinal = ordinal,
               .name = properties.name,
               .computeCapability = 10 * properties.major + properties.minor,
               .memory = static_cast<i64>(properties.totalGlobalMem)};
  for (const char byte : properties.uuid.bytes) info.uuid += fmt::format("{:02x}", static_cast<u8>(byte));
  if (info.computeCapability < builtArchitectures().front()) {
    info.ordinal = -1;
    info.problem = fmt::format("the {0} is sm_{1}, but this Kith was built for sm_{2} and up; build with CUDAARCHS={1}",
                               info.name, info.computeCapability, builtArchitectures().front());
  }
  return info;
}

}  // namespace

void checkCuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  const bool unbuilt = status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion;
  fail(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::device, "CUDA failed: {}{}",
       cudaGetErrorString(status), unbuilt ? "; build Kith with CUDAARCHS set to this GPU's architecture" : "");
}

int gpuAttribute(const Device& device, cudaDeviceAttr attribute) {
  int value = 0;
  checkCuda(cudaDeviceGetAttribute(&value, attribute, device.gpu()));
  return value;
}

GpuInfo findGpu(int ordinal) {
  int driver = 0;
  int count = 0;
  cudaDriverGetVersion(&driver);
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaGetLastError();

  GpuInfo info;
  if (driver == 0) {
    info.problem = "no NVIDIA driver was found";
  } else if (status == cudaErrorInsufficientDriver) {
    info.problem = fmt::format("the driver is for CUDA {}, but this Kith was built with CUDA {}", driver / 1000,
                               CUDART_VERSION / 1000);
  } else if (status != cudaSuccess || count == 0) {
    info.problem = cudaGetErrorString(status != cudaSuccess ? status : cudaErrorNoDevice);
  } else if (ordinal >= count) {
    info.problem = fmt::format("GPU {} was asked for, but only {} can be seen", ordinal, count);
  } else {
    info = describeGpu(ordinal);
  }
  info.driverVersion = driver;
  return info;
}

int gpuCount() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

int gpuInUse() {
  const Driver* const driver = Driver::find();
  CUcontext context = nullptr;
  if (driver == nullptr || driver->currentContext(&context) != CUDA_SUCCESS || context == nullptr) return -1;
  int gpu = -1;
  checkCuda(cudaGetDevice(&gpu));
  return gpu;
}

int gpuHolding(const void* pointer) { return placeOf(pointer).gpu; }

std::shared_ptr<Device> makeGpuDevice(const DeviceOptions& options) { return std::make_shared<GpuDevice>(options); }

}  // namespace kith
