// Whichever allocation fails on one rank, all ranks throw the same error, nothing leaks, and the context still works.
#include <atomic>
#include <cstdlib>

#include "tests/api/trial.hpp"

#if KITH_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace kith::test {
namespace {

/// Counts the blocks that it lends, and runs dry when told to.
struct Budget {
  static constexpr std::int64_t kAny = std::int64_t{1} << 60;

  bool lend() {
    if (allowed-- <= 0) return false;
    ++lent;
    return true;
  }

  std::atomic<std::int64_t> allowed = kAny;
  std::atomic<std::int64_t> lent = 0;
};

Allocator allocatorOn(Budget& budget) {
  const auto allocate = [&](std::size_t bytes, [[maybe_unused]] Memory memory, [[maybe_unused]] void* stream) -> void* {
    if (!budget.lend()) return nullptr;
#if KITH_HAS_CUDA
    if (void* block = nullptr; memory == Memory::device) {
      return cudaMallocAsync(&block, bytes, static_cast<cudaStream_t>(stream)) == cudaSuccess ? block : nullptr;
    }
#endif
    return std::malloc(bytes);
  };
  const auto deallocate = [&](void* block, std::size_t, [[maybe_unused]] Memory memory, [[maybe_unused]] void* stream) {
    --budget.lent;
#if KITH_HAS_CUDA
    if (memory == Memory::device) {
      EXPECT_EQ(cudaFreeAsync(block, static_cast<cudaStream_t>(stream)), cudaSuccess);
      return;
    }
#endif
    std::free(block);
  };
  return {allocate, deallocate};
}

/// Makes each kind of call with fewer allocations allowed on one rank than it needs. It tries each number up to
/// `density`, and from there on about `density` for each doubling.
void sweep(Context& context, Budget& budget, int density) {
  const bool runsDry = context.rank() == std::min(1, context.ranks() - 1);
  Trial trial(generate(Shape::clustered, 600, {.type = Scalar::float32}), {.context = context});
  const Tree& tree = trial.tree;
  const Points points = trial.points(trial.cloud);
  const Field values = trial.attribute(Scalar::float32, 1);
  const std::vector<std::function<void()>> calls{
      [&] { Tree(context, points, {.box = Box::periodic(1)}); },
      [&] { tree.knn({.k = 8}); },
      [&] { tree.knnBatches({.k = 70, .queries = points, .attributes = {values}}, [](const Neighbours&) {}); },
      [&] { tree.fof({.link_length = 0.05}); },
      [&] { tree.catalogue({.link_length = 0.05, .fields = {.masses = values}}); },
      [&] { tree.radiusCounts({.radius = 0.05}); },
      [&] { tree.radiusSearch({.radius = 0.05}); },
      [&] { tree.density({.masses = values}); },
      [&] { tree.pairs({.edges = {0, 0.1}, .weights = values}); },
      [&] { Tree(tree).update(points); },
      [&] { tree.toCallers({tree.toOwners({values}).front().field()}); },
  };
  for (const auto& call : calls) call();  // the tree keeps what it makes for its first queries
  for (std::size_t call = 0; call < calls.size(); ++call) {
    for (std::int64_t allowed = 0;; allowed += 1 + allowed / density) {
      SCOPED_TRACE("call " + std::to_string(call) + ", allocation " + std::to_string(allowed));
      context.releaseMemory();
      const std::int64_t before = budget.lent;
      budget.allowed = runsDry ? allowed : Budget::kAny;
      const std::optional<Error> error = agreedOutcome(calls[call]);
      const bool refused = sumOverRanks({budget.allowed.exchange(Budget::kAny) < 0 ? 1 : 0})[0] > 0;
      EXPECT_EQ(error.has_value(), refused) << (error ? error->what() : "");
      EXPECT_TRUE(error || allowed > 0) << "nothing was allocated";
      if (!error || !refused) break;
      EXPECT_EQ(error->code(), ErrorCode::out_of_memory) << error->what();
      context.releaseMemory();
      EXPECT_EQ(budget.lent, before);
    }
    trial.checkKnn({.k = 4});
  }
}

constexpr int kEveryAllocation = 1000;

TEST(Faults, OneRankRunsOutOfMemoryAtAnyPoint) {
  Budget budget;
  ContextOptions options = contextOptions();
  options.allocator = allocatorOn(budget);
  Context context(options);
  // Every allocation in turn where calls are cheap, and a sample of them elsewhere.
  const int ranks = context.ranks();
  sweep(context, budget, onGpu() ? 1 : ranks > 3 ? 2 : runsLarge() || ranks == 1 ? kEveryAllocation : 8);
  context.releaseMemory();
  EXPECT_EQ(budget.lent, 0);
}

#if KITH_HAS_CUDA
Budget poolBudget;
std::atomic<int> refusalsInForeground = 0;

// A caller's allocator keeps all work in one stream. So here it is Kith's own pool that runs dry.
TEST(Faults, OneRankRunsOutOfMemoryWhileWorkOverlaps) {
  if (!onGpu()) GTEST_SKIP() << "only a GPU overlaps its work";
  ContextOptions options = contextOptions();
  options.memory_limit = 1 << 20;  // so that there are several batches
  Context context(options);
  sweep(context, poolBudget, runsLarge() || context.ranks() == 1 ? kEveryAllocation : 8);
  const std::int64_t refusals = sumOverRanks({refusalsInForeground})[0];
  EXPECT_TRUE(refusals > 0 || context.ranks() == 1) << "nothing failed while work overlapped";
}
#endif

}  // namespace

#if KITH_HAS_CUDA
// The linker sends the library's calls here.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

cudaError_t __real_cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream);
cudaError_t __real_cudaFreeAsync(void* block, cudaStream_t stream);

cudaError_t __wrap_cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  if (poolBudget.lend()) return __real_cudaMallocFromPoolAsync(block, bytes, pool, stream);
  if (stream != nullptr) ++refusalsInForeground;
  return cudaErrorMemoryAllocation;
}

cudaError_t __wrap_cudaFreeAsync(void* block, cudaStream_t stream) {
  --poolBudget.lent;
  return __real_cudaFreeAsync(block, stream);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
#endif

}  // namespace kith::test
