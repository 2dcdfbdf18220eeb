#include "comm/communicator.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/environment.hpp"
#include "tests/support/world.hpp"

namespace kith::comm {
namespace {

using Integers = std::vector<std::int64_t>;

/// "code: message" of the error that `work` throws under a guard.
std::string outcome(Communicator& ranks, const std::function<void()>& work) {
  try {
    ranks.guard(work);
  } catch (const Error& error) {
    return std::to_string(static_cast<int>(error.code())) + ": " + error.what();
  }
  return "success";
}

/// Sends `length(from, to)` bytes between each pair of ranks, and checks every one.
void checkExchange(Communicator& ranks, const std::function<std::int64_t(int, int)>& length) {
  const auto byteOf = [](int from, int to, std::int64_t i) { return static_cast<char>(i % 251 + 7 * from + 31 * to); };
  const int me = ranks.rank();
  Integers sendOffsets{0};
  Integers receiveOffsets{0};
  for (int peer = 0; peer < ranks.size(); ++peer) {
    sendOffsets.push_back(sendOffsets.back() + length(me, peer));
    receiveOffsets.push_back(receiveOffsets.back() + length(peer, me));
  }
  std::vector<char> send(sendOffsets.back());
  std::vector<char> received(receiveOffsets.back());
  for (int peer = 0; peer < ranks.size(); ++peer) {
    for (std::int64_t i = 0, end = length(me, peer); i < end; ++i) send[sendOffsets[peer] + i] = byteOf(me, peer, i);
  }
  std::vector<Send> sends;
  std::vector<Receive> receives;
  for (int peer = 0; peer < ranks.size(); ++peer) {
    sends.push_back({peer, send.data() + sendOffsets[peer], length(me, peer)});
    receives.push_back({peer, received.data() + receiveOffsets[peer], length(peer, me)});
  }
  ranks.exchange(sends, receives);
  std::int64_t wrong = 0;
  for (int peer = 0; peer < ranks.size(); ++peer) {
    for (std::int64_t i = 0, end = length(peer, me); i < end; ++i) {
      if (received[receiveOffsets[peer] + i] != byteOf(peer, me, i)) ++wrong;
    }
  }
  EXPECT_EQ(wrong, 0);
}

std::int64_t unevenLength(int from, int to) { return std::int64_t{(from + 2 * to + 1) % 4} * 1001; }

TEST(Communicator, Collectives) {
  for (const Comm comm : {test::world(), Comm{}}) {
    Communicator ranks(comm);
    const std::int64_t me = ranks.rank();
    const std::int64_t size = ranks.size();
    constexpr std::int64_t kHuge = std::int64_t{1} << 40;
    EXPECT_EQ(ranks.sum(kHuge + me), size * kHuge + size * (size - 1) / 2);
    EXPECT_EQ(ranks.min(-me), 1 - size);
    EXPECT_EQ(ranks.any(me == 1), size > 1);
    for (Integers values; values.size() < 6;) {  // the first few travel with the agreement
      values.assign(values.size() + 1, INT64_MIN + me);
      ranks.allReduce(values, Reduction::max);
      EXPECT_EQ(values, Integers(values.size(), INT64_MIN + size - 1));
    }
    std::vector<double> extremes{0.5 * ranks.rank(), -0.5 * ranks.rank()};
    ranks.allReduce(extremes, Reduction::max);
    EXPECT_EQ(extremes, (std::vector{0.5 * (ranks.size() - 1), 0.0}));

    Integers starts{0};
    Integers sent;
    Integers expected;
    std::vector<std::string> texts;
    for (std::int64_t rank = 0; rank < size; ++rank) {
      starts.push_back(starts.back() + rank * kHuge);
      sent.push_back(100 * me + rank);
      expected.push_back(100 * rank + me);
      texts.emplace_back(rank, 'x');
    }
    EXPECT_EQ(ranks.offsets(me * kHuge), starts);
    EXPECT_EQ(ranks.allToAll(sent), expected);
    EXPECT_EQ(ranks.allGather(texts[me]), texts);
    EXPECT_EQ(ranks.broadcast(texts[me], ranks.size() - 1), texts.back());
    checkExchange(ranks, unevenLength);
  }
}

TEST(Communicator, SendsMessagesInPieces) {
  setenv("KITH_MAX_MESSAGE_BYTES", "100", 1);
  Communicator ranks(test::world());
  unsetenv("KITH_MAX_MESSAGE_BYTES");
  checkExchange(ranks, unevenLength);
}

TEST(Communicator, SendsALargeMessage) {
  if (environmentText("KITH_TEST_LARGE") != "1") GTEST_SKIP() << "needs KITH_TEST_LARGE=1";
  Communicator ranks(test::world());
  // Later messages then start past 2 GiB too.
  const int receiver = std::min(1, ranks.size() - 1);
  checkExchange(ranks,
                [&](int from, int to) { return from == 0 && to == receiver ? (std::int64_t{1} << 31) + 5 : 1000; });
}

TEST(Communicator, AFailureReachesRanksInAnyCollective) {
  Communicator ranks(test::world());
  const std::vector<std::function<void()>> collectives{
      [] {},
      [&] { ranks.sum(1); },
      [&] { ranks.max(1); },
      [&] { ranks.offsets(1); },
      [&] { ranks.broadcast("text", 0); },
      [&] { ranks.allToAll(Integers(ranks.size())); },
      [&] { ranks.requireSame("text"); },
      [&] { checkExchange(ranks, unevenLength); },
      [&] { ranks.guard([&] { ranks.agree(); }); },
  };
  for (const auto& collective : collectives) {
    const auto work = [&] {
      if (ranks.rank() == ranks.size() - 1) throw Error(ErrorCode::io, "no such file");
      collective();
    };
    EXPECT_EQ(outcome(ranks, work), "3: no such file");
    EXPECT_EQ(outcome(ranks, collective), "success");
  }
}

TEST(Communicator, TheLowestFailingRankSpeaksThroughNestedGuards) {
  Communicator ranks(test::world());
  const int first = ranks.size() / 2;
  const auto work = [&] {
    ranks.guard([&] {
      if (ranks.rank() >= first) throw std::runtime_error(std::to_string(ranks.rank()));
    });
  };
  EXPECT_EQ(outcome(ranks, work), "7: " + std::to_string(first));
  EXPECT_TRUE(outcome(ranks, [] { throw std::bad_alloc(); }).starts_with("2: out of host memory"));
}

TEST(Communicator, NamesARankThatDisagrees) {
  Communicator ranks(test::world());
  const std::string found = outcome(ranks, [&] { ranks.requireSame(ranks.rank() == 0 ? "k = 8" : "k = 9"); });
  EXPECT_EQ(found, ranks.size() == 1 ? "success" : "1: ranks disagree: rank 0 has k = 8, but rank 1 has k = 9");
}

// Last, since the collective that it leaves open cannot be cancelled.
TEST(Communicator, GivesUpOnRanksThatDoNotCome) {
  Communicator ranks(test::world());
  Communicator elsewhere(test::world());
  if (ranks.size() == 1) GTEST_SKIP() << "needs two ranks";
  if (ranks.rank() == 0) {
    const std::string timedOut = "5: a rank did not answer within 0.05 s (KITH_TIMEOUT sets this)";
    ranks.setTimeout(0.05);
    EXPECT_EQ(outcome(ranks, [&] { ranks.sum(1); }), timedOut);
    EXPECT_EQ(outcome(ranks, [&] { ranks.sum(1); }), timedOut);
    EXPECT_TRUE(Communicator::anyAbandoned());
  }
  elsewhere.agree();
}

}  // namespace
}  // namespace kith::comm
