// Runs the searches that the CPU and the GPU share, with a warp for a team.
#include "src/search/gpu/team_kernels.cuh"

#include "src/search/gpu/interruption.hpp"
#include "src/search/gpu/warp_team.cuh"
#include "src/search/knn/nearest_search.hpp"
#include "src/search/range/pair_search.hpp"
#include "src/search/range/profile_search.hpp"
#include "src/search/range/range_search.hpp"
#include "src/search/range/tally_search.hpp"
#include "src/search/spanning/edge_search.hpp"

namespace kith::gpu {
namespace {

constexpr int kMostWarps = 4;
constexpr u32 kLongestChunk = 64;
constexpr u32 kSlowChunkCycles = 1 << 25;  // about 20 ms
constexpr i64 kSharedBytes = 48 << 10;

struct Schedule {
  u32* taken;        ///< Warps take chunks of queries until there are none left.
  const u32* count;  ///< Null for all of the task's queries.
  i64 scratchBytes;
  u8* scratch;  ///< Null if it fits in shared memory.
  bool interruptible;
};

template <class Search, class Real>
__global__ void __launch_bounds__(kMostWarps* kWidth)
    teamKernel(const __grid_constant__ typename Search::Task task, const Schedule schedule) {
  extern __shared__ uint4 sharedScratch[];
  const u32 warp = uniform(threadIdx.x / kWidth);
  u8* const scratch = schedule.scratch != nullptr
                          ? schedule.scratch + (blockIdx.x * (blockDim.x / kWidth) + warp) * schedule.scratchBytes
                          : reinterpret_cast<u8*>(sharedScratch) + warp * schedule.scratchBytes;
  WarpTeam<Real> team(task.tree.space);
  Search search(team, task, scratch);
  const u32 count = schedule.count != nullptr ? *schedule.count : task.queries.count;
  const u32 longest = lesser(count / (3 * gridDim.x * (blockDim.x / kWidth)) + 1, kLongestChunk);
  const ChunkSizes chunks{schedule.interruptible ? 1 : longest, longest};
  for (u32 chunk = chunks.shortest; count > 0;) {
    const u32 begin = __shfl_sync(kAllLanes, laneIndex() == 0 ? atomic::add(schedule.taken, chunk) : 0, 0);
    if (begin >= count) break;
    const auto started = static_cast<u32>(clock64());
    search.answer(begin, lesser(begin + chunk, count));
    chunk = chunks.after(chunk, __any_sync(kAllLanes, static_cast<u32>(clock64()) - started > kSlowChunkCycles) != 0);
  }
  search.finish();
}

// The search for each task. Only their types are used.
// clang-format off
template <class Real> NearestSearch<WarpTeam<Real>> searchFor(NearestTask<Real>);
template <class Real> CountSearch<WarpTeam<Real>> searchFor(CountTask<Real>);
template <class Real> ListSearch<WarpTeam<Real>> searchFor(ListTask<Real>);
template <class Real> PairSearch<WarpTeam<Real>> searchFor(PairTask<Real>);
template <class Real> ProfileSearch<WarpTeam<Real>> searchFor(ProfileTask<Real>);
template <class Real> EdgeSearch<WarpTeam<Real>> searchFor(EdgeTask<Real>);
template <class Real> TallySearch<WarpTeam<Real>> searchFor(TallyTask<Real>);
// clang-format on

}  // namespace

template <template <class> class Task, class Real>
void runByTeams(Device& device, const Task<Real>& task, const u32* retryCount) {
  using Search = decltype(searchFor(task));
  if (task.queries.count == 0) return;
  const i64 bytes = roundUp(Search::scratchBytes(task), 16);
  const bool inShared = bytes <= kSharedBytes;
  const int warps = inShared && bytes > (4 << 10) ? 1 : kMostWarps;
  const i64 sharedBytes = inShared ? warps * bytes : 0;

  int resident = 0;
  checkCuda(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, teamKernel<Search, Real>, warps * kWidth, sharedBytes));
  i64 blocks =
      lesser<i64>(resident * gpuAttribute(device, cudaDevAttrMultiProcessorCount), divideUp(task.queries.count, warps));
  if (!inShared)
    blocks = greater<i64>(lesser(blocks, lesser<i64>(device.availableBytes() / 4, 1 << 30) / (warps * bytes)), 1);

  auto taken = Buffer<u32>::filled(device, 1, 0);
  Buffer<u8> scratch(device, inShared ? 0 : blocks * warps * bytes);
  // The retries of kNN are few, and waiting for them would keep exchanges from overlapping the search.
  const bool isBrief = retryCount != nullptr && std::is_same_v<Task<Real>, NearestTask<Real>>;
  const bool interruptible = !isBrief && Interruptible::isActive();
  if (interruptible) device.synchronize();  // so that another stream may write the counter
  teamKernel<Search, Real><<<blocks, warps * kWidth, sharedBytes, streamOf(device)>>>(
      task, {taken.data(), retryCount, bytes, scratch.data(), interruptible});
  checkCuda(cudaGetLastError());
  if (interruptible) awaitOrInterrupt(device, taken.data());
}

template <class Real>
void profileInRange(Device& device, const ProfileTask<Real>& task) {
  runByTeams(device, task);
}

template <class Real>
void tallyInRange(Device& device, const TallyTask<Real>& task) {
  runByTeams(device, task);
}

template <class Real>
void searchEdges(Device& device, const EdgeTask<Real>& task) {
  runByTeams(device, task);
}

template void runByTeams(Device&, const NearestTask<float>&, const u32*);
template void runByTeams(Device&, const NearestTask<double>&, const u32*);
template void runByTeams(Device&, const CountTask<float>&, const u32*);
template void runByTeams(Device&, const CountTask<double>&, const u32*);
template void runByTeams(Device&, const ListTask<float>&, const u32*);
template void runByTeams(Device&, const ListTask<double>&, const u32*);
template void runByTeams(Device&, const PairTask<float>&, const u32*);
template void runByTeams(Device&, const PairTask<double>&, const u32*);
KITH_INSTANTIATE(profileInRange);
KITH_INSTANTIATE(tallyInRange);
KITH_INSTANTIATE(searchEdges);

}  // namespace kith::gpu
