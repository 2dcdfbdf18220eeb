// What is special to ranks that are threads.
#include <atomic>
#include <latch>

#include "tests/comm/ranks.hpp"

namespace kith::comm {
namespace {

using namespace std::chrono_literals;

class Threads : public testing::Test {
  void SetUp() override {
    if (Communicator(test::world()).size() > 1) GTEST_SKIP() << "one process is enough";
  }
};

TEST_F(Threads, RefuseRanksThatCannotBe) {
  EXPECT_THROW(ThreadRanks(0), Error);
  EXPECT_THROW(ThreadRanks(2)[2], Error);
  EXPECT_THROW(ThreadRanks(2)[-1], Error);
}

TEST_F(Threads, AThousandPassLettersRoundARing) {
  constexpr int kRanks = 1024;
  onThreadRanks(ThreadRanks(kRanks), [](Communicator& ranks) {
    const int me = ranks.rank();
    const int previous = (me + kRanks - 1) % kRanks;
    std::int64_t sum = me;
    EXPECT_EQ(ranks.deliver<int>({{(me + 1) % kRanks, {me}}}, {.sums = {&sum, 1}}),
              (Mail<int>{{previous, {previous}}}));
    EXPECT_EQ(sum, kRanks * (kRanks - 1) / 2);
    const auto work = [&] {
      if (me == 777) throw Error(ErrorCode::io, "no such file");
    };
    EXPECT_EQ(outcome(ranks, work), "3: no such file");
  });
}

TEST_F(Threads, DuplicatesAreIndependentAndOutliveTheirSource) {
  std::vector<std::unique_ptr<Communicator>> all(6);
  onThreads(ThreadRanks(3), [&](Comm comm) {
    const Communicator source(comm);
    all[source.rank()] = std::make_unique<Communicator>(comm);
    all[3 + source.rank()] = std::make_unique<Communicator>(source.handle());
  });
  // Each now runs on another thread than made it, and both groups run at once.
  std::vector<std::jthread> threads;
  threads.reserve(all.size());
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([&, i] {
      for (int round = 0; round < 20; ++round) EXPECT_EQ(all[i]->sum(i), i < 3 ? 3 : 12);
    });
  }
}

TEST_F(Threads, ARankThatLeavesGivesTheOthersAnError) {
  for (const bool takeTurns : {false, true}) {
    onThreadRanks(ThreadRanks(4, takeTurns), [](Communicator& ranks) {
      if (ranks.rank() == 2) return;
      const auto work = [&] { checkExchange(ranks); };
      EXPECT_EQ(outcome(ranks, work), "5: rank 2 has destroyed its context, but other ranks still use theirs");
    });
  }
}

TEST_F(Threads, AFailedCopyReachesAllRanks) {
  onThreadRanks(ThreadRanks(3), [](Communicator& ranks) {
    const Copier copy = [&](std::span<const Copy>) {
      if (ranks.rank() == 1) throw Error(ErrorCode::device, "the copy failed");
    };
    EXPECT_EQ(outcome(ranks, [&] { ranks.exchange({}, {}, copy); }), "4: the copy failed");
  });
}

TEST_F(Threads, InTurnsOneWorksAtATimeAndNoneDuringCopies) {
  std::atomic<int> working = 0;
  onThreadRanks(ThreadRanks(5, /*take_turns=*/true), [&](Communicator& outer) {
    Communicator ranks(outer.handle());
    bool queued = false;  // stands for work on a GPU, which goes on until it is waited for
    ranks.beforePassingTurn([&] { working -= std::exchange(queued, false) ? 1 : 0; });
    const auto queueWork = [&] {
      queued = true;
      EXPECT_EQ(++working, 1);
      std::this_thread::sleep_for(200us);
    };
    const Copier copy = [&](std::span<const Copy>) {
      std::this_thread::sleep_for(ranks.rank() * 200us);
      EXPECT_EQ(working, 0);
    };
    const auto call = [&] {
      queueWork();
      ranks.sum(1);
      queueWork();
      ranks.exchange({}, {}, copy);
      queueWork();
      if (ranks.rank() == 3) throw Error(ErrorCode::io, "no such file");
    };
    EXPECT_EQ(outcome(ranks, call), "3: no such file");
    EXPECT_EQ(outcome(outer, [&] { ranks.guard(call); }), "3: no such file");
  });
}

TEST_F(Threads, NoRankHasTheTurnBetweenCalls) {
  std::latch between(3);
  onThreadRanks(ThreadRanks(3, /*take_turns=*/true), [&](Communicator& ranks) {
    ranks.setTimeout(60);
    ranks.guard([&] { ranks.agree(); });
    between.arrive_and_wait();
    EXPECT_EQ(outcome(ranks, [&] { ranks.agree(); }), "success");
  });
}

TEST_F(Threads, TheTurnsOfOthersCountAsWaiting) {
  onThreadRanks(ThreadRanks(3, /*take_turns=*/true), [](Communicator& ranks) {
    ranks.guard([&] {
      ranks.traffic() = {};
      ranks.agree();
      std::this_thread::sleep_for(10ms);
    });
    EXPECT_GE(ranks.traffic().secondsWaiting, 0.02);
  });
}

TEST_F(Threads, GiveUpOnARankThatKeepsTheTurn) {
  std::latch taken(1);
  std::latch givenUp(1);
  onThreadRanks(ThreadRanks(2, /*take_turns=*/true), [&](Communicator& ranks) {
    ranks.setTimeout(0.05);
    if (ranks.rank() == 1) taken.wait();
    const auto stall = [&] {
      if (ranks.rank() == 1) return;
      taken.count_down();
      givenUp.wait();
    };
    EXPECT_EQ(outcome(ranks, stall), "5: a rank did not answer within 0.05 s (KITH_TIMEOUT sets this)");
    if (ranks.rank() == 1) givenUp.count_down();
  });
}

}  // namespace
}  // namespace kith::comm
