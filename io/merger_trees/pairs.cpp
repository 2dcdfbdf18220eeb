#include "io/merger_trees/pairs.hpp"

namespace kith::io {
namespace {

/// One pair for each key, with its least value, ascending.
std::vector<Pair> leastOfEachKey(std::vector<Pair> pairs) {
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs, {}, &Pair::key).begin(), pairs.end());
  return pairs;
}

/// The value that each pair's key has in `table`, which ascends.
std::vector<std::int64_t> valuesIn(const std::vector<Pair>& table, const std::vector<Pair>& pairs) {
  std::vector<std::int64_t> values(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    values[i] = std::ranges::lower_bound(table, pairs[i].key, {}, &Pair::key)->value;
  }
  return values;
}

}  // namespace

std::vector<Pair> gatherByKey(comm::Communicator& world, const std::vector<Pair>& pairs) {
  std::vector<Pair> met = deliver(world, pairs, [&](const Pair& pair) { return meetingRank(pair.key, world); });
  std::ranges::sort(met);
  met.erase(std::ranges::unique(met).begin(), met.end());
  return met;
}

std::vector<std::int64_t> leastByKey(comm::Communicator& world, const std::vector<Pair>& pairs) {
  std::vector<Pair> own = leastOfEachKey(pairs);
  const Delivery plan = planDelivery(world, own, [&](const Pair& pair) { return meetingRank(pair.key, world); });
  const std::vector<Pair> met = plan.send(own);
  const std::vector<std::int64_t> least = plan.answer(valuesIn(leastOfEachKey(met), met));
  for (std::size_t i = 0; i < own.size(); ++i) own[i].value = least[i];
  return valuesIn(own, pairs);
}

std::vector<std::int64_t> scatter(comm::Communicator& world, const std::vector<Pair>& pairs, std::int64_t total) {
  const Rows share = shareOf(total, world);
  std::vector<std::int64_t> values(share.count, kNone);
  for (const auto& [row, value] :
       deliver(world, pairs, [&](const Pair& pair) { return ownerOf(pair.key, total, world); })) {
    values[row - share.first] = value;
  }
  return values;
}

}  // namespace kith::io
