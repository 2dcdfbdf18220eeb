#include <algorithm>

#include "tests/comm/ranks.hpp"

#if KITH_HAS_MPI
#include <mpi.h>
#endif

namespace kith::comm {
namespace {

TEST(Failures, ReachRanksInAnyCollective) {
  onAllKindsOfRanks([](Communicator& ranks) {
    const int me = ranks.rank();
    Integers many(100);
    const std::vector<std::function<void()>> collectives{
        [] {},
        [&] { ranks.sum(1); },
        [&] { ranks.allReduce(many, Reduction::max); },
        [&] { ranks.offsets(1); },
        [&] { ranks.allGatherUneven<int>({&me, 1}); },
        [&] { ranks.broadcast("text", 0); },
        [&] { ranks.requireSame("text"); },
        [&] { checkDelivery(ranks); },
        [&] { checkExchange(ranks); },
        [&] { ranks.guard([&] { ranks.agree(); }); },
        [&] { ranks.underGuard([] {}); },
    };
    for (int failing = 0; failing < ranks.size(); ++failing) {
      for (const auto& collective : collectives) {
        const auto work = [&] {
          collective();  // so that some ranks may still be in this one when another fails
          if (me == failing) throw Error(ErrorCode::io, "no such file");
          collective();
        };
        EXPECT_EQ(outcome(ranks, work), "3: no such file");
      }
      EXPECT_EQ(outcome(ranks, [&] { checkDelivery(ranks, failing); }), "success");
    }
  });
}

TEST(Failures, ReachRanksThatWaitForSomethingElse) {
  onAllKindsOfRanks([](Communicator& ranks) {
    const int me = ranks.rank();
    for (int failing = 0; failing < ranks.size(); ++failing) {
      const auto failHere = [&] {
        if (me == failing) throw Error(ErrorCode::communication, "the link is down");
        return false;
      };
      const std::vector<std::function<void()>> ways{
          [&] { ranks.awaitTogether(failHere); },
          [&] { ranks.awaitTogether([isDone = failHere()] { return isDone; }); },
          // The alarm has to pass through ranks that are in a vote already.
          [&] { ranks.awaitTogether([&] { return failHere() || me < ranks.size() - 1; }); },
      };
      for (const auto& way : ways) {
        EXPECT_EQ(outcome(ranks, way), "5: the link is down");
        // No alarm is left over, which would add a vote.
        const std::int64_t before = ranks.traffic().collectives;
        ranks.awaitTogether([polls = 0]() mutable { return ++polls > 3; });
        EXPECT_EQ(ranks.traffic().collectives, before);
        ranks.agree();
      }
    }
  });
}

TEST(Failures, TheLowestFailingRankSpeaksThroughNestedGuards) {
  onAllKindsOfRanks([](Communicator& ranks) {
    const int first = ranks.size() / 2;
    const auto work = [&] {
      ranks.guard([&] {
        if (ranks.rank() >= first) throw std::runtime_error(std::string(ranks.rank() + 1, 'x'));
      });
    };
    EXPECT_EQ(outcome(ranks, work), "7: " + std::string(first + 1, 'x'));
    EXPECT_TRUE(outcome(ranks, [] { throw std::bad_alloc(); }).starts_with("2: out of host memory"));
  });
}

TEST(Failures, NameARankThatDisagrees) {
  onAllKindsOfRanks([](Communicator& ranks) {
    Integers maxima(ranks.rank() == 0 ? 100 : 1);
    const auto work = [&] { ranks.requireSame(ranks.rank() == 0 ? "k = 8" : "k = 9", {.maxima = maxima}); };
    EXPECT_EQ(outcome(ranks, work),
              ranks.size() == 1 ? "success" : "1: ranks disagree: rank 0 has k = 8, but rank 1 has k = 9");
  });
}

TEST(Failures, NameARankThatDoesNotExist) {
  onAllKindsOfRanks([](Communicator& ranks) {
    EXPECT_TRUE(outcome(ranks, [&] { ranks.deliver<int>({{-1, {1}}}); }).starts_with("7: a message names rank -1"));
  });
}

constexpr const char* kTimedOut = "a rank did not answer within 0.05 s (KITH_TIMEOUT sets this)";

// The collectives that these tests leave open cannot be cancelled, so they come last.
TEST(Timeouts, GiveUpOnRanksThatDoNotCome) {
  onAllKindsOfRanks([](Communicator& elsewhere) {
    if (elsewhere.size() == 1) return;
    Communicator ranks(elsewhere.handle());
    Communicator failing(elsewhere.handle());
    if (ranks.rank() == 0) {
      ranks.setTimeout(0.05);
      EXPECT_EQ(outcome(ranks, [&] { ranks.sum(1); }), std::string("5: ") + kTimedOut);
      const std::int64_t collectives = ranks.traffic().collectives;
      EXPECT_EQ(outcome(ranks, [&] { checkExchange(ranks); }), std::string("5: ") + kTimedOut);
      EXPECT_EQ(Communicator::anyAbandoned(), !ranks.areThreads());
      EXPECT_TRUE(ranks.areThreads() || ranks.traffic().collectives == collectives);

      failing.setTimeout(0.05);
      EXPECT_EQ(outcome(failing, [] { throw Error(ErrorCode::io, "no such file"); }),
                std::string("5: no such file; then ") + kTimedOut);
    }
    elsewhere.agree();
  });
}

TEST(Timeouts, LeaveNoRequestOnTheCallersMemory) {
  Communicator elsewhere(test::world());
  Communicator ranks(test::world());
  if (ranks.size() != 2) GTEST_SKIP() << "needs two ranks";
  std::vector<char> data = letterOf(0, 1, 1 << 20);
  const Send send{1, data.data(), std::ssize(data)};
  if (ranks.rank() == 0) {
    ranks.agree();
    ranks.setTimeout(0.5);
    EXPECT_THROW(ranks.exchange({&send, 1}, {}), Error);
    std::ranges::fill(data, 0);
    elsewhere.agree();
  } else {
    ranks.agree();
    ranks.exchange({}, {});  // takes part in the vote, but not in the transfer
    elsewhere.agree();
#if KITH_HAS_MPI
    std::ranges::fill(data, 1);
    MPI_Recv(data.data(), 1 << 20, MPI_BYTE, 0, MPI_ANY_TAG, (MPI_Comm)ranks.handle().handle,  // NOLINT
             MPI_STATUS_IGNORE);
    EXPECT_TRUE(data == letterOf(0, 1, 1 << 20));
#endif
  }
  elsewhere.agree();
}

}  // namespace
}  // namespace kith::comm
