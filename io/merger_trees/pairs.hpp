// Keys with values, spread over the ranks. A *share* is this rank's `shareOf` a list of `total` values. Every function
// is collective.
#pragma once

#include <algorithm>
#include <compare>
#include <vector>

#include "io/arrays/delivery.hpp"
#include "io/arrays/rows.hpp"

namespace kith::io {

/// Stands for no halo.
inline constexpr std::int64_t kNone = -1;

struct Pair {
  std::int64_t key = 0;
  std::int64_t value = 0;

  friend auto operator<=>(const Pair&, const Pair&) = default;
};

/// Sends each pair to the `meetingRank` of its key, and returns those that arrive here, sorted and without repeats.
std::vector<Pair> gatherByKey(comm::Communicator& world, const std::vector<Pair>& pairs);

/// For each pair, the least value that its key has on any rank.
std::vector<std::int64_t> leastByKey(comm::Communicator& world, const std::vector<Pair>& pairs);

/// The share of a list that has each pair's value at the row of its key, and `kNone` at the others.
std::vector<std::int64_t> scatter(comm::Communicator& world, const std::vector<Pair>& pairs, std::int64_t total);

/// The distinct rows, ascending, without `kNone`. Not collective.
std::vector<std::int64_t> distinctRows(std::vector<std::int64_t> rows);

/// The values of a list at any rows, and `absent` for `kNone`. A rank asks once for each distinct row.
template <class T>
std::vector<T> lookUp(comm::Communicator& world, const std::vector<T>& share, std::int64_t total,
                      const std::vector<std::int64_t>& rows, T absent = kNone) {
  const std::vector<std::int64_t> distinct = distinctRows(rows);
  const Delivery plan = planDelivery(world, distinct, [&](std::int64_t row) { return ownerOf(row, total, world); });
  const std::int64_t first = shareOf(total, world).first;
  std::vector<T> answers;
  for (const std::int64_t row : plan.send(distinct)) answers.push_back(share[row - first]);
  answers = plan.answer(answers);
  std::vector<T> values(rows.size(), absent);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] != kNone) values[i] = answers[std::ranges::lower_bound(distinct, rows[i]) - distinct.begin()];
  }
  return values;
}

}  // namespace kith::io
