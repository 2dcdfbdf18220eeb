// Launches pair counts in two coordinates.
#include <string>

#include "src/search/gpu/interruption.hpp"
#include "src/search/gpu/variants.cuh"
#include "src/search/range/sight_bins.hpp"
#include "src/search/range/sight_groups.cuh"

namespace kith::gpu {
namespace {

/// Bins that do not fit in shared memory cost far more than fewer resident blocks do, so many get a larger share.
template <class Kernel>
HistogramShape fitHistogram(const Device& device, const jit::GpuKernel& kernel, u32 bins) {
  constexpr int kUsualBytes = 48 << 10;
  constexpr int kReservedBytes = 1 << 10;
  const HistogramShape usual = Kernel::Histogram::shapeFor(bins, kUsualBytes - Kernel::kTileBytes);
  const int half = gpuAttribute(device, cudaDevAttrMaxSharedMemoryPerMultiprocessor) / 2 - kReservedBytes;
  if (usual.bins == bins || half <= kUsualBytes) return usual;
  kernel.allowSharedBytes(half - Kernel::kTileBytes);
  return Kernel::Histogram::shapeFor(bins, half - Kernel::kTileBytes);
}

template <bool Weighted, class Real>
void launchGroups(Device& device, const SightTask<Real>& task) {
  using Kernel = SightGroups<Real, Weighted>;
  const std::string type =
      std::string("SightGroups<") + (sizeof(Real) == 4 ? "float" : "double") + (Weighted ? ", true>" : ", false>");
  const jit::GpuKernel kernel(device, {"src/search/range/sight_groups.cuh", type}, built<Kernel>());

  const bool interruptible = Interruptible::isActive();
  auto taken = Buffer<u32>::filled(device, 1, 0);
  auto stop = interruptible ? Buffer<u32>::filled(device, 1, 0) : Buffer<u32>();
  if (interruptible) device.synchronize();  // so that another stream may write `stop`
  const HistogramShape shape = fitHistogram<Kernel>(device, kernel, task.binCount());
  const SightGroupSearch<Real> search{task, shape, taken.data(), stop.data()};
  const i64 resident = i64{Kernel::kResidentBlocks} * gpuAttribute(device, cudaDevAttrMultiProcessorCount);
  kernel.launch(lesser(divideUp(task.queries.count, Kernel::kThreads), resident), Kernel::kThreads, &search,
                Kernel::Histogram::bytesOf(shape));
  if (interruptible) awaitOrInterrupt(device, stop.data());
}

}  // namespace

template <class Real>
void countPairsInSight(Device& device, const SightTask<Real>& task) {
  if (task.queries.count == 0 || task.tree.points.count == 0) return;
  task.queryWeights != nullptr ? launchGroups<true>(device, task) : launchGroups<false>(device, task);
}

KITH_INSTANTIATE(countPairsInSight);

}  // namespace kith::gpu
