// Launches pair counts in two coordinates.
#include <string>

#include "src/search/gpu/interruption.hpp"
#include "src/search/gpu/variants.cuh"
#include "src/search/range/sight_bins.hpp"
#include "src/search/range/sight_groups.cuh"

namespace kith::gpu {
namespace {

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
  const HistogramShape shape = Kernel::Histogram::shapeFor(task.binCount(), Kernel::kHistogramBytes);
  const SightGroupSearch<Real> search{task, shape, taken.data(), stop.data()};
  const i64 resident = i64{Kernel::kResidentBlocks} * gpuAttribute(device, cudaDevAttrMultiProcessorCount);
  kernel.launch(lesser(divideUp(task.queries.count, Kernel::kThreads), resident), Kernel::kThreads, &search,
                shape.slots() * Kernel::Histogram::kWordsPerSlot * sizeof(u32));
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
