#include "src/device/gpu_pool.hpp"

#include <limits>
#include <map>
#include <mutex>

namespace kith {
namespace {

struct SparePools {
  /// Never destroyed, since a static variable may hold a context until the process ends.
  static SparePools& instance() {
    static auto* const spare = new SparePools;
    return *spare;
  }

  std::mutex mutex;
  std::multimap<int, cudaMemPool_t> byGpu;
};

cudaMemPool_t makePool(int gpu) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, gpu};
  cudaMemPool_t pool = nullptr;
  checkCuda(cudaMemPoolCreate(&pool, &properties));
  u64 keep = std::numeric_limits<u64>::max();  // or every synchronisation would empty the pool
  checkCuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  int never = 0;  // or an allocation could make the urgent stream wait for the other
  checkCuda(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &never));
  return pool;
}

cudaMemPool_t takePool(int gpu) {
  SparePools& spare = SparePools::instance();
  const std::scoped_lock lock(spare.mutex);
  const auto taken = spare.byGpu.extract(gpu);
  return taken ? taken.mapped() : makePool(gpu);
}

}  // namespace

GpuPool::GpuPool(int gpu) : gpu_(gpu), pool_(takePool(gpu)) {}

GpuPool::~GpuPool() {
  // The pool gives up a block only once the host has seen its last work end.
  if (cudaDeviceSynchronize() != cudaSuccess || cudaMemPoolTrimTo(pool_, 0) != cudaSuccess) return;
  SparePools& spare = SparePools::instance();
  const std::scoped_lock lock(spare.mutex);
  spare.byGpu.emplace(gpu_, pool_);
}

i64 GpuPool::bytes(cudaMemPoolAttr which) const {
  u64 bytes = 0;
  checkCuda(cudaMemPoolGetAttribute(pool_, which, &bytes));
  return static_cast<i64>(bytes);
}

}  // namespace kith
