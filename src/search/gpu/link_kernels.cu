// Launches the kernels of friends-of-friends.
#include "src/search/fof/link_kernels.cuh"
#include "src/search/gpu/variants.cuh"
#include "src/search/kernels.hpp"

namespace kith::gpu {
namespace {

template <template <class, int> class Kernel, class Real, class Task>
void link(Device& device, const char* name, const Task& task, i64 points) {
  if (points == 0) return;
  const jit::GpuKernel kernel = variant<Real>(device, "src/search/fof/link_kernels.cuh", name,
                                              task.tree.space.dimensions, "", built<Kernel<Real, 3>>());
  kernel.launch(divideUp(points, Kernel<Real, 3>::kThreads), Kernel<Real, 3>::kThreads, &task);
}

}  // namespace

template <class Real>
void linkWithinLeaves(Device& device, const LeafLinkTask<Real>& task) {
  link<LinkWithinLeaves, Real>(device, "LinkWithinLeaves", task, task.tree.points.count);
}

template <class Real>
void linkAcrossLeaves(Device& device, const LinkTask<Real>& task) {
  if (task.tree.points.count > 0) link<LinkAcrossLeaves, Real>(device, "LinkAcrossLeaves", task, task.queries.count);
}

KITH_INSTANTIATE(linkWithinLeaves);
KITH_INSTANTIATE(linkAcrossLeaves);

}  // namespace kith::gpu
