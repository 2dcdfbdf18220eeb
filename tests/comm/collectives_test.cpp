#include <cstdlib>
#include <limits>

#include "support/environment.hpp"
#include "tests/comm/ranks.hpp"

namespace kith::comm {
namespace {

constexpr std::int64_t kHuge = std::int64_t{1} << 40;

TEST(Collectives, ReduceAnyNumberOfIntegers) {
  onAllKindsOfRanks([](Communicator& ranks) {
    const std::int64_t me = ranks.rank();
    const std::int64_t size = ranks.size();
    EXPECT_EQ(ranks.any(me == 1), size > 1);
    for (const std::size_t count :
         {std::size_t{0}, Votes::kMostSums, Votes::kMostSums + 1, Votes::kMostMaxima, Votes::kMostMaxima + 1}) {
      const auto reduced = [&](std::int64_t mine, Reduction reduction) {
        Integers values(count, mine);
        ranks.allReduce(values, reduction);
        return values;
      };
      EXPECT_EQ(reduced(INT64_MIN + me, Reduction::max), Integers(count, INT64_MIN + size - 1));
      EXPECT_EQ(reduced(INT64_MAX - me, Reduction::min), Integers(count, INT64_MAX - size + 1));
      EXPECT_EQ(reduced(kHuge + me, Reduction::sum), Integers(count, size * kHuge + size * (size - 1) / 2));

      Integers maxima(count, -me - 1);
      Integers sums{1, me};
      ranks.requireSame("the same", {maxima, sums});
      EXPECT_EQ(maxima, Integers(count, -1));
      EXPECT_EQ(sums, (Integers{size, size * (size - 1) / 2}));
    }
  });
}

TEST(Collectives, ReduceDoubles) {
  onAllKindsOfRanks([](Communicator& ranks) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const double me = ranks.rank();
    const double last = ranks.size() - 1;
    const auto reduced = [&](Reduction reduction) {
      std::vector values{0.5 * me, -1 - me, me - 0.5, me == last ? -kInfinity : 0};
      ranks.allReduce(values, reduction);
      return values;
    };
    const double sum = last * (last + 1) / 2;
    EXPECT_EQ(reduced(Reduction::max), (std::vector{0.5 * last, -1.0, last - 0.5, last > 0 ? 0 : -kInfinity}));
    EXPECT_EQ(reduced(Reduction::min), (std::vector{0.0, -1 - last, -0.5, -kInfinity}));
    EXPECT_EQ(reduced(Reduction::sum), (std::vector{sum / 2, -1 - last - sum, sum - (last + 1) / 2, -kInfinity}));
  });
}

TEST(Collectives, GatherAndBroadcast) {
  onAllKindsOfRanks([](Communicator& ranks) {
    const std::int64_t me = ranks.rank();
    Integers starts{0};
    Integers uneven;
    std::vector<std::string> texts;
    for (std::int64_t rank = 0; rank < ranks.size(); ++rank) {
      starts.push_back(starts.back() + rank * kHuge);
      uneven.insert(uneven.end(), (rank + 1) % 3, rank);
      texts.emplace_back(rank, 'x');
    }
    EXPECT_EQ(ranks.offsets(me * kHuge), starts);
    EXPECT_EQ(ranks.allGatherUneven<std::int64_t>(Integers((me + 1) % 3, me)), uneven);
    EXPECT_EQ(ranks.allGatherUneven<std::int64_t>({}), Integers());
    EXPECT_EQ(ranks.allGather(texts[me]), texts);
    EXPECT_EQ(ranks.broadcast(texts[me], ranks.size() - 1), texts.back());
    EXPECT_EQ(ranks.broadcast(texts[me], 0), "");
  });
}

TEST(Collectives, LettersOfSuccessiveDeliveriesStayApart) {
  onAllKindsOfRanks([](Communicator& ranks) {
    for (int round = 0; round < 30; ++round) checkDelivery(ranks, round);
  });
}

TEST(Collectives, ExchangeWithAndWithoutATimeout) {
  onAllKindsOfRanks([](Communicator& ranks) {
    checkExchange(ranks);
    if (ranks.rank() % 2 == 0) ranks.setTimeout(1000);
    checkExchange(ranks);
  });
}

TEST(Collectives, CostWhatTheyPromise) {
  onAllKindsOfRanks([](Communicator& ranks) {
    if (ranks.size() == 1) return;
    const auto cost = [&](const std::function<void()>& work) {
      ranks.traffic() = {};
      work();
      return Integers{ranks.traffic().collectives, ranks.traffic().messages, ranks.traffic().controlBytes};
    };
    const int me = ranks.rank();
    const int next = (me + 1) % ranks.size();
    const int previous = (me + ranks.size() - 1) % ranks.size();
    double real = me;
    std::int64_t sum = 1;
    const Mail<int> mail{{next, {1, 2, 3}}, {me, {4}}};
    const Send send{next, &real, sizeof real};
    const Receive receive{previous, &sum, sizeof sum};

    EXPECT_EQ(cost([&] { ranks.sum(1); }), (Integers{1, 0, 0}));
    EXPECT_EQ(cost([&] { ranks.allReduce({&real, 1}, Reduction::min); }), (Integers{1, 0, 0}));
    EXPECT_EQ(cost([&] { ranks.requireSame("text"); }), (Integers{1, 0, 0}));
    EXPECT_EQ(cost([&] { ranks.deliver(mail, {.sums = {&sum, 1}}); }), (Integers{1, 1, 12}));
    EXPECT_EQ(sum, ranks.size());
    EXPECT_EQ(cost([&] { ranks.exchange({&send, 1}, {&receive, 1}); }), (Integers{1, 1, 0}));
    EXPECT_EQ(cost([&] { ranks.allGatherUneven<int>({&me, 1}); }), (Integers{3, 0, 0}));
    EXPECT_EQ(cost([&] { ranks.underGuard([&] { ranks.underGuard([] {}); }); }), (Integers{1, 0, 0}));
    EXPECT_EQ(cost([&] { ranks.awaitTogether([polls = 0]() mutable { return ++polls > 3; }); }), (Integers{0, 0, 0}));
  });
}

TEST(Collectives, SendMessagesInPieces) {
  setenv("KITH_MAX_MESSAGE_BYTES", "1001", 1);
  Communicator ranks(test::world());
  unsetenv("KITH_MAX_MESSAGE_BYTES");
  checkExchange(ranks);
  checkDelivery(ranks);
}

TEST(Collectives, SendALargeMessage) {
  if (environmentText("KITH_TEST_LARGE") != "1") GTEST_SKIP() << "needs KITH_TEST_LARGE=1";
  Communicator ranks(test::world());
  const int receiver = std::min(1, ranks.size() - 1);
  checkExchange(ranks, [&](int from, int to) { return from == 0 && to == receiver ? 2'200'000'000 : 1000; });
}

}  // namespace
}  // namespace kith::comm
