// Keys with values, spread over the ranks. A *share* is this rank's `shareOf` a list of `total` values. Every function
// is collective.
#pragma once

#include <algorithm>
#include <compare>
#include <vector>

#include "io/arrays/look_up.hpp"
#include "io/arrays/rows.hpp"

namespace kith::io {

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

}  // namespace kith::io
