// Launches the searches in which a warp takes 32 queries, and leaves to the general search what does not suit them.
#include <vector>

#include "src/search/gpu/interruption.hpp"
#include "src/search/gpu/team_kernels.cuh"
#include "src/search/gpu/variants.cuh"
#include "src/search/knn/nearest_groups.cuh"
#include "src/search/range/edge_cells.hpp"
#include "src/search/range/pair_groups.cuh"
#include "src/search/range/radius_groups.cuh"
#include "src/search/sums/sum_kernels.cuh"
#include "src/search/sums/sums.hpp"

namespace kith::gpu {
namespace {

constexpr u32 kLongestList = 128;        // that fits in registers
constexpr int kMostGroupDimensions = 4;  // beyond which neighbouring queries have too few candidates in common
constexpr u32 kMostCells = 1 << 13;

template <class Task>
bool suitsGroups(const Task& task, QueryLayout layout) {
  return layout != QueryLayout::sparse && task.tree.space.dimensions <= kMostGroupDimensions &&
         task.tree.points.count > 0 && task.queries.count > 0;
}

/// For each group, the leaf where its middle query would lie along the tree's curve.
template <class Real>
Buffer<u32> findStartLeaves(Device& device, PointsView<Real> points, PointsView<Real> queries, const Curve& curve) {
  return tabulate<u32>(device, divideUp(queries.count, kWidth), [=] __device__(i64 group) {
    const u64 key = curve.key(queries(group * kWidth + kWidth / 2));
    return firstWhere((points.count - 1) / kWidth,
                      [&](i64 leaf) { return curve.key(points(leaf * kWidth + kWidth - 1)) >= key; });
  });
}

/// Runs a policy of the group traversal, and then the general search for the queries that it leaves.
template <class Search>
void runGroups(Device& device, const jit::GpuKernel& kernel, Search search, const Curve& curve, QueryLayout layout,
               const u32* ownLeaves = nullptr, u32 sharedBytes = 0) {
  auto& task = search.task;
  const bool own = layout == QueryLayout::own;
  const Buffer<u32> startLeaves = own ? Buffer<u32>() : findStartLeaves(device, task.tree.points, task.queries, curve);
  const u32 firstLeaf =
      own && ownLeaves == nullptr ? (task.queries.localIndices - task.tree.points.localIndices) / kWidth : 0;
  auto retryCount = Buffer<u32>::filled(device, 1, 0);
  Buffer<Retry> retries(device, task.queries.count);
  search.groups = {own ? ownLeaves : startLeaves.data(), firstLeaf, retryCount.data(), retries.data()};
  kernel.launch(divideUp(task.queries.count, kWidth), kWidth, &search, sharedBytes);
  task.retries = retries.data();
  runByTeams(device, task, retryCount.data());
}

template <class Real>
const void* builtNearestGroups(int listSize) {
  if constexpr (sizeof(Real) == 4) {
    if (listSize == 8) return built<NearestGroups<Real, 3, 8>>();
    if (listSize == 16) return built<NearestGroups<Real, 3, 16>>();
    if (listSize == 32) return built<NearestGroups<Real, 3, 32>>();
  }
  return nullptr;
}

template <template <class, int> class Kernel, class Real>
jit::GpuKernel radiusKernel(const Device& device, const char* name, const TreeView<Real>& tree) {
  return variant<Real>(device, "src/search/range/radius_groups.cuh", name, tree.space.dimensions, "",
                       built<Kernel<Real, 3>>());
}

/// Takes as many bins at a time as fit in shared memory. Each pass counts what lies inside its first edge by whole
/// nodes, so it costs little more than its own bins do.
template <bool Weighted, class Real>
void countPairsByGroups(Device& device, const PairTask<Real>& task) {
  using Kernel = PairGroups<Real, 3, Weighted>;
  const jit::GpuKernel kernel =
      variant<Real>(device, "src/search/range/pair_groups.cuh", "PairGroups", task.tree.space.dimensions,
                    Weighted ? ", true" : ", false", built<Kernel>());
  if (!kernel) return runByTeams(device, task);
  auto stop = Interruptible::isActive() ? Buffer<u32>::filled(device, 1, 0) : Buffer<u32>();
  std::vector<Real> edges(task.edgeCount);
  device.copy(edges.data(), task.edges, edges.size() * sizeof(Real));  // which also waits for `stop` to be filled

  for (int first = 0; first + 1 < task.edgeCount; first += Kernel::kMostEdges - 1) {
    PairTask<Real> pass = task;
    pass.edges += first;
    pass.bins += first;
    pass.edgeCount = lesser(task.edgeCount - first, Kernel::kMostEdges);
    EdgeCells<Real> cells;
    const auto table = makeEdgeTable<Real>(device, std::span(edges).subspan(first, pass.edgeCount), kMostCells, cells);
    if (!table) {
      runByTeams(device, pass);
      continue;
    }
    const PairGroupSearch<Real> search{pass, *table, stop.data()};
    kernel.launch(divideUp(task.queries.count, kWidth), kWidth, &search, Kernel::sharedBytes(pass.edgeCount));
    if (!stop.empty()) awaitOrInterrupt(device, stop.data());
  }
}

}  // namespace

template <class Real>
void searchNearest(Device& device, const NearestTask<Real>& task, const Curve& curve, QueryLayout layout) {
  if (task.k > kLongestList || !suitsGroups(task, layout)) return runByTeams(device, task);
  const int listSize = 1 << bitWidth(greater(task.k, 8U) - 1);
  const jit::GpuKernel kernel =
      variant<Real>(device, "src/search/knn/nearest_groups.cuh", "NearestGroups", task.tree.space.dimensions,
                    ", " + std::to_string(listSize), builtNearestGroups<Real>(listSize));
  if (!kernel) return runByTeams(device, task);
  const bool excludesOthers = layout != QueryLayout::own && task.excluded != nullptr;
  const Buffer<TreeIndex> excluded =
      excludesOthers ? toTreeIndices(device, task.excluded, task.queries.count, task.treeIndices) : Buffer<TreeIndex>();
  runGroups(device, kernel, NearestGroupSearch<Real>{task, {}, excluded.data()}, curve, layout, task.ownLeaves);
}

template <class Real>
void countInRange(Device& device, const CountTask<Real>& task, const Curve& curve, QueryLayout layout) {
  if (!suitsGroups(task, layout)) return runByTeams(device, task);
  const jit::GpuKernel kernel = radiusKernel<CountGroups>(device, "CountGroups", task.tree);
  if (!kernel) return runByTeams(device, task);
  runGroups(device, kernel, CountGroupSearch<Real>{task, {}}, curve, layout);
}

template <class Real>
void listInRange(Device& device, const ListTask<Real>& task, const Curve& curve, QueryLayout layout) {
  if (!suitsGroups(task, layout)) return runByTeams(device, task);
  const jit::GpuKernel kernel = radiusKernel<ListGroups>(device, "ListGroups", task.tree);
  if (!kernel) return runByTeams(device, task);
  // Room for longer lists than there are would cost resident warps.
  using Kernel = ListGroups<Real, 3>;
  const u32 longest = lesser<i64>(task.entries / task.queries.count * 3 / 2 + 24, Kernel::kLongest);
  runGroups(device, kernel, ListGroupSearch<Real>{task, {}, longest}, curve, layout, nullptr,
            Kernel::sharedBytes(longest));
}

template <class Real>
void countPairs(Device& device, const PairTask<Real>& task, QueryLayout layout) {
  if (!suitsGroups(task, layout)) return runByTeams(device, task);
  task.queryWeights != nullptr ? countPairsByGroups<true>(device, task) : countPairsByGroups<false>(device, task);
}

template <class Real>
void searchForSums(Device& device, const SumTask<Real>& task, u32 items, const SumLauncher& launch, const Curve& curve,
                   QueryLayout layout) {
  auto counters = Buffer<u32>::filled(device, 2, 0);
  SumLaunch<Real> search{task, {}, items, counters.data()};
  Buffer<u32> startLeaves;
  Buffer<Retry> retries;
  if (suitsGroups(task, layout)) {
    if (layout != QueryLayout::own) startLeaves = findStartLeaves(device, task.tree.points, task.queries, curve);
    retries = Buffer<Retry>(device, items);
    search.groups = {startLeaves.data(), 0, counters.data() + 1, retries.data()};
    const SumKernel kernel = task.pointLimits.ofPoint != nullptr ? SumKernel::reachGroups : SumKernel::gatherGroups;
    if (launch(kernel, divideUp(items, kWidth), &search)) {
      search.task.retries = retries.data();
    } else {
      search.groups = {};
    }
  }
  const bool interruptible = Interruptible::isActive();
  if (interruptible) device.synchronize();  // so that another stream may write the counter
  const i64 resident = i64{8} * gpuAttribute(device, cudaDevAttrMultiProcessorCount);
  launch(SumKernel::teams, lesser(divideUp(items, kSumTeamThreads / kWidth), resident), &search);
  if (interruptible) awaitOrInterrupt(device, search.taken);
}

KITH_INSTANTIATE(searchNearest);
KITH_INSTANTIATE(countInRange);
KITH_INSTANTIATE(listInRange);
KITH_INSTANTIATE(countPairs);
KITH_INSTANTIATE(searchForSums);

}  // namespace kith::gpu
