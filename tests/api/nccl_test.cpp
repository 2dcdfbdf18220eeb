// Real NCCL ranks, of which one goes wrong. docs/building.md says how to run several on one GPU.
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <future>
#include <thread>

#include "tests/api/faulty_nccl.hpp"
#include "tests/api/trial.hpp"

namespace kith::test {
namespace {

using namespace std::chrono_literals;

constexpr Space kSingle{.type = Scalar::float32};
constexpr double kShortTimeout = 3;

// NOLINTNEXTLINE(concurrency-mt-unsafe): before main
const int kLibraryIsNamed = setenv("KITH_NCCL_LIBRARY", faultyNcclPath(), 1);

/// An error that must not wait for the timeout is tested with the default one, so a failure shows as a hang.
class Nccl : public testing::Test {
 protected:
  void SetUp() override {
    if (!onGpu() || sharedContext().ranks() == 1 || findNccl().version == "0.0.0" ||
        sharedContext().transport() != "nccl") {
      GTEST_SKIP() << "needs two ranks on GPUs, with NCCL";
    }
    communicators_ = faultyNccl().communicators;
  }

  void TearDown() override {
    if (IsSkipped()) return;
    faultyNccl().fault = NcclFault::none;
    faultyNccl().abortSticks = false;
    while (faultyNccl().communicators > communicators_) std::this_thread::sleep_for(1ms);  // none may be left open
    EXPECT_FALSE(faultyNccl().sawDefaultStream);
    EXPECT_FALSE(faultyNccl().sawSecondThread);
    search(sharedContext());
  }

  /// The last rank, since its error is the one that those of the others would hide.
  static bool isAtFault() { return sharedContext().rank() + 1 == sharedContext().ranks(); }

  static void spoil(NcclFault fault) { faultyNccl().fault = isAtFault() ? fault : NcclFault::none; }

  static std::string failureOfLastRank() {
    return "NCCL failed on rank " + std::to_string(sharedContext().ranks() - 1);
  }

  static void search(const Context& context, std::uint64_t seed = 0) {
    Trial trial(generate(Shape::clustered, 800, kSingle, seed), {.context = context});
    trial.checkKnn({.k = 8});
    trial.checkFof(0.02);
  }

  /// With all its peers connected.
  static Context connected(double timeout = 0) {
    ContextOptions options = contextOptions();
    options.timeout = timeout;
    Context context(options);
    context.checkExchange(1000);
    return context;
  }

  static void expectBroken(const Context& context, const std::string& words) {
    expectError(words, [&] { search(context); }, ErrorCode::communication);
    faultyNccl().fault = NcclFault::none;
    expectError("make a new context", [&] { search(context); }, ErrorCode::communication);
  }

 private:
  int communicators_ = 0;
};

TEST_F(Nccl, OneRankFailsToStart) {
  const Context context(contextOptions());
  spoil(NcclFault::failsToStart);
  expectError(failureOfLastRank(), [&] { search(context); }, ErrorCode::communication);
  spoil(NcclFault::none);
  search(context);
}

TEST_F(Nccl, OneRankFailsWhileTheOthersConnectToIt) {
  const Context context(contextOptions());
  spoil(NcclFault::failsToSend);
  expectBroken(context, failureOfLastRank());
}

TEST_F(Nccl, OneRankFailsWhileTheOthersKernelsWaitForIt) {
  for (const NcclFault fault : {NcclFault::failsToSend, NcclFault::failsLater}) {
    const Context context = connected();
    spoil(fault);
    expectBroken(context, failureOfLastRank());
  }
}

TEST_F(Nccl, OneRankStalls) {
  for (const NcclFault fault : {NcclFault::stalls, NcclFault::sticks}) {
    Context context = connected(kShortTimeout);
    spoil(fault);
    expectError("did not answer within 3 s", [&] { context.checkExchange(1000); }, ErrorCode::communication);
    spoil(NcclFault::none);
  }
}

TEST_F(Nccl, NeitherAnErrorNorADropWaitsForAnAbortThatSticks) {
  {
    const Context healthy = connected();
    const Context failing = connected();
    faultyNccl().abortSticks = true;
    spoil(NcclFault::failsToSend);
    expectError(failureOfLastRank(), [&] { search(failing); }, ErrorCode::communication);
  }
  EXPECT_GE(faultyNccl().communicators, 3);
}

TEST_F(Nccl, AnotherKindOfErrorLetsAnExchangeFinish) {
  Trial trial(generate(Shape::clustered, 800, kSingle));
  faultyNccl().fault = isAtFault() ? NcclFault::none : NcclFault::isSlow;
  const auto callback = [](const Neighbours&) {
    if (isAtFault()) throw std::runtime_error("the disk is full");
  };
  expectError("the disk is full", [&] { trial.tree.knnBatches({.k = 4}, callback); }, ErrorCode::internal);
  spoil(NcclFault::none);
  trial.checkKnn({.k = 4});
}

TEST_F(Nccl, TwoContextsWorkAtOnceOnPerThreadStreams) {
  ContextOptions options = contextOptions();
  options.stream = cudaStreamPerThread;
  const std::array contexts{Context(options), Context(options)};
  const auto work = [&](int which) {
    for (int round = 0; round < 5; ++round) search(contexts.at(which), 10 * which + round);
  };
  const std::jthread other(work, 1);
  work(0);
}

TEST_F(Nccl, ThePoolMakesRoomForNewConnections) {
  constexpr std::size_t kBlockBytes = 64 << 20;
  const auto freeBytes = [] {
    std::size_t free = 0;
    std::size_t total = 0;
    EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
    return free;
  };
  Context context(contextOptions());
  context.transport();
  std::vector<std::int32_t> zeros(kBlockBytes / sizeof(std::int32_t));
  std::vector<Array> blocks{context.copy(Array::borrow(zeros.data(), std::ssize(zeros)), Memory::device)};
  cudaPointerAttributes place{};
  ASSERT_EQ(cudaPointerGetAttributes(&place, blocks.front().data()), cudaSuccess);
  ASSERT_EQ(cudaSetDevice(place.device), cudaSuccess);
  sumOverRanks({0});
  const auto fill = [&] {
    while (true) blocks.push_back(context.copy(blocks.front(), Memory::device));
  };
  EXPECT_THROW(fill(), Error);
  sumOverRanks({0});
  blocks.clear();
  EXPECT_LT(freeBytes(), 2 * kBlockBytes);
  sumOverRanks({0});
  context.checkExchange(1 << 20);
  EXPECT_GT(freeBytes(), 2 * kBlockBytes);
}

}  // namespace
}  // namespace kith::test
