#include <array>
#include <numeric>
#include <random>

#include "domain/exchange/sample_sort.hpp"
#include "domain/runtime/rounds.hpp"
#include "tests/domain/on_ranks.hpp"

namespace kith::cpu {
namespace {

/// Random values below `bound` for each rank, the same on all of them. Rank 1 has none.
std::vector<std::vector<i64>> drawForRanks(int ranks, i64 bound, u64 seed) {
  std::mt19937_64 random(seed);
  std::vector<std::vector<i64>> values(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    values[rank].resize(rank == 1 ? 0 : 700 + 300 * rank);
    for (i64& value : values[rank]) value = static_cast<i64>(random() % bound);
  }
  return values;
}

/// Each item is its own global index, and goes to a random rank.
class ExchangePlans : public OnRanks {
 protected:
  void draw(int choices) {
    const auto destinations = drawForRanks(ranks, choices, 1);
    GlobalIndex item = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      firsts.push_back(item);
      for (const i64 destination : destinations[rank]) {
        if (rank == me) items.push_back(item);
        if (destination == me) arrivals.push_back(item);
        if (destination == me) sources.push_back(rank);
        ++item;
      }
    }
    mine.assign(destinations[me].begin(), destinations[me].end());
  }

  std::vector<u32> mine;  ///< The destination of each of `items`.
  std::vector<GlobalIndex> firsts;
  std::vector<GlobalIndex> items;
  std::vector<GlobalIndex> arrivals;
  std::vector<u32> sources;
};

TEST_F(ExchangePlans, ItemsArriveBySourceAndAnswersReturnToTheirItems) {
  draw(ranks);
  const ExchangePlan plan(runtime, {device, mine});
  EXPECT_EQ(plan.forward(items.data()).download(), arrivals);
  EXPECT_EQ(monitor.statistics.bytes_sent, 8 * (std::ssize(mine) - std::ranges::count(mine, me)));
  if (!plan.isIdentity()) {
    EXPECT_EQ(plan.globalIndices(firsts).download(), arrivals);
  }

  const auto answersTo = [](const std::vector<GlobalIndex>& asked) {
    std::vector<i64> rows;
    for (const GlobalIndex item : asked) rows.insert(rows.end(), {-item, item * item, 7});
    return rows;
  };
  EXPECT_EQ(plan.backward(answersTo(arrivals).data(), 3).download(), answersTo(items));
}

TEST_F(ExchangePlans, SortedArrivalsKeepTheirOrderBothWays) {
  draw(ranks);
  ExchangePlan plan(runtime, {device, mine});
  const auto keyOf = [](GlobalIndex item) { return static_cast<u64>(item * 7919 % 65521); };
  std::vector<u64> keys(arrivals.size());
  std::ranges::transform(arrivals, keys.begin(), keyOf);
  Buffer<u64> sortedKeys(device, keys);
  plan.sortArrivals(sortedKeys, 16);

  std::ranges::sort(arrivals, {}, keyOf);
  EXPECT_EQ(plan.forward(items.data()).download(), arrivals);
  EXPECT_EQ(plan.globalIndices(firsts).download(), arrivals);
  EXPECT_EQ(plan.backward(arrivals.data()).download(), items);
}

TEST_F(ExchangePlans, ARelayChangesNoOrder) {
  draw(ranks);
  ExchangePlan plan(runtime, {device, mine}, Relay::always);
  EXPECT_EQ(plan.forward(items.data()).download(), arrivals);
  EXPECT_EQ(plan.backward(arrivals.data()).download(), items);

  std::vector<u64> keys(arrivals.size());
  std::iota(keys.rbegin(), keys.rend(), 0);
  Buffer<u64> descending(device, keys);
  plan.sortArrivals(descending, 16);
  std::ranges::reverse(arrivals);
  EXPECT_EQ(plan.globalIndices(firsts).download(), arrivals);
  EXPECT_EQ(plan.backward(arrivals.data()).download(), items);
}

TEST_F(ExchangePlans, ListsOfAnswersReturnInSendOrder) {
  draw(ranks);
  const DirectExchange exchange(runtime, {device, mine});
  EXPECT_EQ(exchange.sources().download(), sources);
  const auto append = [](std::vector<i64>& entries, GlobalIndex item) {
    entries.insert(entries.end(), item % 4, item);
  };
  std::vector<i64> entries;
  std::vector<i64> offsets{0};
  for (const GlobalIndex item : arrivals) {
    append(entries, item);
    offsets.push_back(std::ssize(entries));
  }
  const ListReturn way(exchange, {device, offsets});
  std::vector<i64> returned(way.received());
  way.send({{{returned.data(), entries.data(), sizeof(i64)}}});

  std::vector<i64> expected;
  for (const u32 item : exchange.sendOrder().download()) append(expected, items[item]);
  EXPECT_EQ(returned, expected);
}

using Rounds = OnRanks;

TEST_F(Rounds, CoverEachItemOnceAndInOrderWithinTheBound) {
  const std::vector<i64> loads = drawForRanks(ranks, 20, 5)[me];
  std::vector<i64> done;
  i64 calls = 0;
  inRounds(runtime, std::ssize(loads), [&](i64 begin, i64 end) {
    ++calls;
    const i64 load = std::accumulate(loads.begin() + begin, loads.begin() + end, i64{0});
    const i64 parts = comm.max(partsNeeded(load, 500, end - begin));
    if (parts > 1) return RoundResult::split(parts);
    EXPECT_LE(load, 500);
    for (i64 item = begin; item < end; ++item) done.push_back(item);
    return RoundResult::done();
  });
  std::vector<i64> all(loads.size());
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(done, all);
  EXPECT_EQ(comm.max(calls), comm.min(calls));
  EXPECT_LT(calls, 2 * comm.max(std::accumulate(loads.begin(), loads.end(), i64{0})) / 500);
}

TEST_F(Rounds, RanksTakeTurnsWhenSingleItemsAreTooMuchTogether) {
  std::vector<i64> turns;
  inRounds(runtime, 1, [&](i64 begin, i64 end) {
    if (comm.sum(end - begin) > 1) return RoundResult::split(2);
    turns.push_back(comm.max(end > begin ? me : -1));
    return RoundResult::done();
  });
  std::vector<i64> inOrder(ranks);
  std::iota(inOrder.begin(), inOrder.end(), 0);
  EXPECT_EQ(turns, inOrder);
}

using Record = std::array<u64, 4>;

struct RecordSource {
  const Record* records;

  u64 key(i64 item, int word) const { return records[item][word]; }
  void write(i64 item, u64* row) const { std::ranges::copy(records[item], row); }
};

using SampleSort = OnRanks;

TEST_F(SampleSort, IsStableAndBalancedEvenIfAllKeysAreEqual) {
  for (const int bits : {0, 2, 40}) {
    const auto firstWords = drawForRanks(ranks, i64{1} << bits, 6);
    const auto secondWords = drawForRanks(ranks, i64{1} << bits, 7);
    std::vector<Record> all;
    std::vector<Record> mine;
    for (int rank = 0; rank < ranks; ++rank) {
      for (std::size_t i = 0; i < firstWords[rank].size(); ++i) {
        all.push_back({static_cast<u64>(firstWords[rank][i]), static_cast<u64>(secondWords[rank][i]), 0, all.size()});
        if (rank == me) mine.push_back(all.back());
      }
    }
    std::ranges::sort(all);  // the last word makes this order the stable one

    const Records::KeyBits keyBits{bits, bits, 0};
    Records local = sortLocally(device, sequence(device, std::ssize(mine)), RecordSource{mine.data()}, 4, keyBits);
    const Records sorted = mergeOverRanks(runtime, std::move(local), keyBits);
    const std::vector<i64> offsets = comm.offsets(sorted.count());
    EXPECT_EQ(offsets.back(), std::ssize(all));
    std::vector<u64> expected;
    for (i64 i = offsets[me]; i < std::min(offsets[me + 1], std::ssize(all)); ++i) {
      expected.insert(expected.end(), all[i].begin(), all[i].end());
    }
    EXPECT_EQ(sorted.words.download(), expected) << bits << " bits";
    const double share = static_cast<double>(all.size()) / ranks;
    EXPECT_NEAR(sorted.count(), share, 0.1 * share) << bits << " bits";
  }
}

}  // namespace
}  // namespace kith::cpu
