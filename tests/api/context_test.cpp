// Kith as a guest in another program.
#include <gmock/gmock.h>
#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <set>
#include <thread>

#include "support/environment.hpp"
#include "tests/api/trial.hpp"

#if KITH_HAS_CUDA
#include <cuda_runtime_api.h>
#endif
#if KITH_HAS_MPI
#include <mpi.h>
#endif

namespace kith::test {
namespace {

constexpr Space kSingle{.type = Scalar::float32};

void buildAndQuery(const Context& context, std::uint64_t seed) {
  Trial trial(generate(Shape::clustered, 800, kSingle, seed), {.context = context});
  trial.checkKnn({.k = 8});
  trial.checkFof(0.02);
}

/// NCCL carries the data if it is asked for, or if it is there and each rank has a GPU to itself.
std::string expectedTransport(const std::vector<RankInfo>& ranks) {
  if (ranks.size() == 1) return "single";
  if (!onGpu()) return "mpi";
  std::string forced = environmentText("KITH_TRANSPORT");
  if (forced == "nccl" || forced == "mpi") return forced;
  std::set<std::string> gpus;
  for (const RankInfo& rank : ranks) gpus.insert(rank.gpu_uuid);
  return gpus.size() == ranks.size() && !findNccl().path.empty() ? "nccl" : "mpi";
}

TEST(Context, DescribesItsRanksAndChecksTheirExchange) {
  Context& context = sharedContext();
  const std::vector<RankInfo> ranks = context.describeRanks();
  EXPECT_EQ(std::ssize(ranks), context.ranks());
  for (const RankInfo& rank : ranks) {
    EXPECT_FALSE(rank.host.empty());
    EXPECT_GT(rank.threads, 0);
    EXPECT_EQ(rank.gpu < 0, !rank.gpu_problem.empty());
  }
  const ExchangeCheck check = context.checkExchange(10'000);
  EXPECT_GT(check.bytes_per_second, 0);
  EXPECT_EQ(check.transport, expectedTransport(ranks));
  EXPECT_EQ(context.transport(), expectedTransport(ranks));
  EXPECT_EQ(Trial(generate(Shape::uniform, 100)).tree.transport(), expectedTransport(ranks));
}

TEST(Context, ResultsOutliveIt) {
  Trial trial(generate(Shape::uniform, 300, kSingle), {.context = Context({.device = contextOptions().device})});
  const Neighbours found =
      Tree(Context({.device = contextOptions().device}), trial.points(trial.cloud), {.box = kSingle.box}).knn({.k = 4});
  trial.compareRows(found, trial.myRows(300), {.k = 4}, trial.cloud);
}

TEST(Context, AnyNumberOfThreads) {
  if (sharedContext().ranks() > 1) GTEST_SKIP() << "one rank is enough";
  for (const int threads : {1, 3, 8}) {
    Trial trial(generate(Shape::uniform, 40'000, kSingle),
                {.memory = Memory::host, .context = Context({.device = Backend::cpu, .threads = threads})});
    trial.checkKnn({.k = 8});
    trial.checkFof(0.025);
  }
}

TEST(Context, TwoThreadsWorkAtOnce) {
  const std::array contexts{Context(contextOptions()), Context(contextOptions())};
  const auto work = [&](int which) {
    for (int round = 0; round < 3; ++round) buildAndQuery(contexts[which], 10 * which + round);
  };
  const std::jthread other(work, 1);
  work(0);
}

/// Runs `work` with a context on each of `ranks`.
void onThreadRanks(const ThreadRanks& ranks, const std::function<void(Context&)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    threads.emplace_back([&, rank] {
      Context context({.comm = ranks[rank], .device = contextOptions().device});
      work(context);
    });
  }
}

TEST(Context, RanksMayBeThreads) {
  if (sharedContext().ranks() > 1) GTEST_SKIP() << "one process is enough";
  for (const bool takeTurns : {false, true}) {
    onThreadRanks(ThreadRanks(5, takeTurns), [](Context& context) {
      EXPECT_EQ(context.ranks(), 5);
      EXPECT_EQ(context.checkExchange(10'000).transport, "threads");
      buildAndQuery(context, 1);
      Trial(generate(Shape::lattice, 500, kSingle), {.split = Split::ragged, .context = context}).checkKnn({.k = 8});
    });
  }
}

TEST(Context, AThreadRankThatLeavesGivesTheOthersAnError) {
  if (sharedContext().ranks() > 1) GTEST_SKIP() << "one process is enough";
  onThreadRanks(ThreadRanks(3), [](Context& context) {
    if (context.rank() == 1) return;
    EXPECT_THAT([&] { const Tree tree(context, {}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("rank 1 has destroyed its context")));
  });
}

TEST(Context, CountsItsCollectivesAndMessages) {
  Context& context = sharedContext();
  const bool alone = context.ranks() == 1;
  const Trial trial(generate(Shape::uniform, 300));
  context.resetStatistics();
  trial.tree.toOwners({});  // a call that has nothing to do
  EXPECT_EQ(context.statistics().collectives, alone ? 0 : 2);
  EXPECT_EQ(context.statistics().seconds_waiting > 0, !alone);

  context.checkExchange(100);
  EXPECT_GE(context.statistics().messages, context.ranks() - 1);
  context.resetStatistics();
  const Statistics reset = context.statistics();
  EXPECT_EQ((Integers{reset.collectives, reset.messages, reset.control_bytes}), Integers(3, 0));
  EXPECT_EQ(reset.seconds_waiting, 0);
}

TEST(Context, NamesRanksThatMakeDifferentCalls) {
  Context& context = sharedContext();
  if (context.ranks() == 1) GTEST_SKIP() << "needs two ranks";
  const Trial trial(generate(Shape::uniform, 100));
  expectError("rank 0 has points for a new tree, but rank 1 has fof", [&] {
    if (context.rank() == 0) const Tree other(context, {});
    trial.tree.fof({.link_length = 0.1});
  });
  buildAndQuery(context, 1);
}

#if KITH_HAS_MPI
TEST(Context, TwoSubCommunicatorsWorkAtOnce) {
  const int colour = sharedContext().rank() % 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, colour, -sharedContext().rank(), &half);
  const Context context({.comm = half, .device = contextOptions().device});

  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(half, &handler);
  EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
  MPI_Comm_free(&half);  // the context has its own

  EXPECT_EQ(context.ranks(), (sharedContext().ranks() + 1 - colour) / 2);
  buildAndQuery(context, colour);
}
#endif

/// The driver is asked for this process's share, since the GPU's free memory also changes with other processes.
std::int64_t gpuBytesOfThisProcess() {
  // NOLINTNEXTLINE(bugprone-command-processor): the line is fixed
  FILE* const table = popen("nvidia-smi --query-compute-apps=pid,used_memory --format=csv,noheader,nounits", "r");
  std::int64_t bytes = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  for (long pid = 0, mebibytes = 0; std::fscanf(table, "%ld, %ld", &pid, &mebibytes) == 2;) {
    if (pid == getpid()) bytes += mebibytes << 20;
  }
  pclose(table);
  return bytes;
}

/// Bytes in use on the host's heap and, for one rank, on the GPU.
std::int64_t memoryInUse() {
  const std::int64_t onDevice = onGpu() && sharedContext().ranks() == 1 ? gpuBytesOfThisProcess() : 0;
  const struct mallinfo2 heap = mallinfo2();
  return onDevice + static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

TEST(Context, MemoryStaysFlatOverManyCycles) {
  Context& context = sharedContext();
  Dealer dealer;
  const Points points = dealer.points(generate(Shape::clustered, 500, kSingle));
  const auto peakOver = [&](int cycles) {
    context.resetStatistics();
    for (int cycle = 0; cycle < cycles; ++cycle) {
      const Tree tree(context, points);
      tree.knn({.k = 8});
      tree.fof({.link_length = 0.02});
    }
    return context.statistics().peak_bytes;
  };
  const std::int64_t peak = peakOver(3);
  const std::int64_t before = memoryInUse();
  const bool alone = context.ranks() == 1;
  EXPECT_EQ(peakOver(alone ? 1000 : 10), peak);
  // MPI keeps pools that grow as messages happen to arrive early.
  EXPECT_LT(memoryInUse() - before, alone ? 16'000 : 1'000'000);
}

#if KITH_HAS_CUDA
TEST(Context, OrdersItsWorkOnTheCallersStream) {
  if (!onGpu() || sharedContext().ranks() > 1) GTEST_SKIP() << "needs one rank on a GPU";
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  {
    Trial trial(generate(Shape::uniform, 1000, kSingle));
    const Points late = trial.points(scaled(trial.cloud, 0));
    const Points source = trial.points(trial.cloud);
    const Context context({.device = Backend::gpu, .stream = stream});
    cudaLaunchHostFunc(stream, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); }, nullptr);
    cudaMemcpyAsync(const_cast<void*>(late.axes[0]), source.axes[0], 3000 * sizeof(float), cudaMemcpyDefault, stream);
    const Neighbours found = Tree(context, late, {.box = kSingle.box}).knn({.k = 4});
    trial.compareRows(found, trial.myRows(1000), {.k = 4}, trial.cloud);
  }
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

TEST(Context, FollowsPointsToAnotherGpu) {
  int devices = 0;
  if (!onGpu() || cudaGetDeviceCount(&devices) != cudaSuccess || devices < 2) GTEST_SKIP() << "needs two GPUs";
  Trial trial(generate(Shape::uniform, 1000, kSingle), {.context = Context({.device = Backend::gpu, .gpu = 1})});
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  const Neighbours found = Tree(Context(), trial.points(trial.cloud), {.box = kSingle.box}).knn({.k = 4});
  cudaPointerAttributes place{};
  int current = -1;
  cudaPointerGetAttributes(&place, found.distances.data());
  cudaGetDevice(&current);
  EXPECT_EQ(place.device, 1);
  EXPECT_EQ(current, 0);
  trial.compareRows(found, trial.myRows(1000), {.k = 4}, trial.cloud);
}

TEST(Context, AnEmptyRankTakesTheGpuThatItsProgramUses) {
  int devices = 0;
  if (!onGpu() || cudaGetDeviceCount(&devices) != cudaSuccess || devices < 2) GTEST_SKIP() << "needs two GPUs";
  onThreadRanks(ThreadRanks(2), [](Context& context) {
    const int gpu = 1 - context.rank();  // not the default
    ASSERT_EQ(cudaSetDevice(gpu), cudaSuccess);
    Dealer dealer({.context = Context({.device = Backend::gpu, .gpu = gpu})});
    const Points own = dealer.points(generate(Shape::uniform, 100, kSingle));
    const Tree tree(context, context.rank() == 0 ? own : Points{});
    cudaPointerAttributes place{};
    const Neighbours found = tree.knn({.k = 4, .queries = own});
    cudaPointerGetAttributes(&place, found.distances.data());
    EXPECT_EQ(place.device, gpu);
  });
}
#else
TEST(Context, SaysThatThisBuildHasNoGpuBackEnd) {
  const auto build = [] { const Trial trial(alongX({0.5}), {.context = Context({.device = Backend::gpu})}); };
  expectError("CUDA", build, ErrorCode::unavailable);
}
#endif

}  // namespace
}  // namespace kith::test
