// Chooses and launches the tuned kernels. The common variants are compiled here, and the rest when first used.
#include <string>

#include "src/jit/gpu_kernel.hpp"
#include "src/search/fof/link_kernels.cuh"
#include "src/search/kernels.hpp"
#include "src/search/knn/nearest_groups.cuh"

namespace kith::gpu {
namespace {

constexpr u32 kLongestList = 128;        // that fits in registers
constexpr int kMostGroupDimensions = 4;  // beyond which neighbouring queries have too few candidates in common

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, Kernel::kResidentBlocks)
    entry(const __grid_constant__ typename Kernel::Arguments arguments) {
  Kernel::run(arguments);
}

template <class Kernel>
const void* built() {
  return reinterpret_cast<const void*>(entry<Kernel>);
}

template <class Real>
jit::GpuKernel variant(const Device& device, const char* header, const char* name, int dimensions,
                       const std::string& more, const void* builtFor3D) {
  const std::string type =
      std::string(name) + (sizeof(Real) == 4 ? "<float, " : "<double, ") + std::to_string(dimensions) + more + ">";
  return {device, header, type, dimensions == 3 ? builtFor3D : nullptr};
}

template <class Real>
const void* builtGroupSearch(int listSize) {
  if constexpr (sizeof(Real) == 4) {
    if (listSize == 8) return built<NearestGroups<Real, 3, 8>>();
    if (listSize == 16) return built<NearestGroups<Real, 3, 16>>();
    if (listSize == 32) return built<NearestGroups<Real, 3, 32>>();
  }
  return nullptr;
}

/// For each group, the leaf where its middle query would lie along the tree's curve.
template <class Real>
Buffer<u32> findStartLeaves(Device& device, const NearestTask<Real>& task, const Curve& curve) {
  return tabulate<u32>(device, divideUp(task.queries.count, kWidth),
                       [curve, queries = task.queries, points = task.tree.points] __device__(i64 group) {
                         const u64 key = curve.key(queries(group * kWidth + kWidth / 2));
                         return firstWhere((points.count - 1) / kWidth, [&](i64 leaf) {
                           return curve.key(points(leaf * kWidth + kWidth - 1)) >= key;
                         });
                       });
}

template <class Real>
Buffer<TreeIndex> findExcluded(Device& device, const NearestTask<Real>& task) {
  return tabulate<TreeIndex>(device, task.queries.count, [at = task.excluded, of = task.treeIndices] __device__(i64 i) {
    return at[i] != kNoPoint ? of[at[i]] : kNone;
  });
}

template <template <class, int> class Kernel, class Real, class Task>
void link(Device& device, const char* name, const Task& task, i64 points) {
  if (points == 0) return;
  const jit::GpuKernel kernel = variant<Real>(device, "src/search/fof/link_kernels.cuh", name,
                                              task.tree.space.dimensions, "", built<Kernel<Real, 3>>());
  kernel.launch(divideUp(points, Kernel<Real, 3>::kThreads), Kernel<Real, 3>::kThreads, &task);
}

}  // namespace

template <class Real>
void searchNearest(Device& device, const NearestTask<Real>& task, const Curve& curve, QueryLayout layout) {
  const int dimensions = task.tree.space.dimensions;
  if (task.queries.count == 0) return;
  if (task.k > kLongestList || dimensions > kMostGroupDimensions || layout == QueryLayout::sparse ||
      task.tree.points.count == 0) {
    return runByTeams(device, task, nullptr);
  }
  const int listSize = 1 << bitWidth(greater(task.k, 8U) - 1);
  const jit::GpuKernel kernel = variant<Real>(device, "src/search/knn/nearest_groups.cuh", "NearestGroups", dimensions,
                                              ", " + std::to_string(listSize), builtGroupSearch<Real>(listSize));
  if (!kernel) return runByTeams(device, task, nullptr);

  const bool own = layout == QueryLayout::own;
  const Buffer<u32> startLeaves = own ? Buffer<u32>() : findStartLeaves(device, task, curve);
  const u32 firstLeaf =
      own && task.ownLeaves == nullptr ? (task.queries.localIndices - task.tree.points.localIndices) / kWidth : 0;
  const Buffer<u32> excluded = own || task.excluded == nullptr ? Buffer<u32>() : findExcluded(device, task);
  auto retryCount = Buffer<u32>::filled(device, 1, 0);
  Buffer<Retry> retries(device, task.queries.count);
  GroupSearch<Real> search{
      task, own ? task.ownLeaves : startLeaves.data(), firstLeaf, excluded.data(), retryCount.data(), retries.data()};
  kernel.launch(divideUp(task.queries.count, kWidth), kWidth, &search);
  search.task.retries = retries.data();
  runByTeams(device, search.task, retryCount.data());
}

template <class Real>
void linkWithinLeaves(Device& device, const LeafLinkTask<Real>& task) {
  link<LinkWithinLeaves, Real>(device, "LinkWithinLeaves", task, task.tree.points.count);
}

template <class Real>
void linkAcrossLeaves(Device& device, const LinkTask<Real>& task) {
  if (task.tree.points.count > 0) link<LinkAcrossLeaves, Real>(device, "LinkAcrossLeaves", task, task.queries.count);
}

KITH_INSTANTIATE(searchNearest);
KITH_INSTANTIATE(linkWithinLeaves);
KITH_INSTANTIATE(linkAcrossLeaves);

}  // namespace kith::gpu
