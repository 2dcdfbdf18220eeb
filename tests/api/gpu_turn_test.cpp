// Turns on a GPU are kept on the host, so they are tested without one.
#include "comm/nccl/gpu_turn.hpp"

#include <atomic>
#include <thread>

#include "tests/api/session.hpp"
#include "tests/support/world.hpp"

namespace kith::test {
namespace {

constexpr int kGpu = 1000;

TEST(GpuTurn, AllRanksServeCommunicatorsInOneOrder) {
  constexpr int kTurns = 10;
  std::array<comm::Communicator, 2> communicators{comm::Communicator(world()), comm::Communicator(world())};
  std::atomic<int> holders = 0;
  std::string order;
  const auto work = [&](int which) {
    for (int turn = 0; turn < kTurns; ++turn) {
      // Ranks come to the two communicators in opposite orders, which is what deadlocks a plain lock.
      if ((communicators.at(which).rank() + which) % 2 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      const comm::GpuTurn held(communicators.at(which), kGpu, which);
      EXPECT_EQ(++holders, 1);
      order += std::to_string(which);
      communicators.at(which).agree();  // like NCCL's kernels, this needs all ranks
      --holders;
    }
  };
  std::jthread other(work, 1);
  work(0);
  other.join();
  EXPECT_EQ(order.size(), 2 * kTurns);
  EXPECT_EQ(order, communicators[0].broadcast(order, 0));
}

TEST(GpuTurn, CostsOneVoteAndIsLetGoOnFailure) {
  comm::Communicator ranks(world());
  const auto work = [&] {
    ranks.guard([&] {
      if (ranks.rank() == 0) throw std::runtime_error("too soon");
      const comm::GpuTurn turn(ranks, kGpu, 1);
    });
  };
  expectError("too soon", work, ErrorCode::internal);
  const std::int64_t before = ranks.traffic().collectives;
  const comm::GpuTurn turn(ranks, kGpu, 2);
  EXPECT_LE(ranks.traffic().collectives - before, 1);
}

}  // namespace
}  // namespace kith::test
