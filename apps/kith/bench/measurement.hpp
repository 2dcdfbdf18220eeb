// The timings of one query, summed up over the repeats and the ranks.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "bench/timed_runs.hpp"
#include "comm/communicator.hpp"

namespace kith::cli {

/// Seconds on the slowest rank, over the repeats.
struct Timing {
  double median = 0;
  double min = 0;
  double max = 0;
};

struct OverRanks {
  double mean = 0;
  double max = 0;
};

/// The times and traffic of one query. They are the same on every rank.
struct Measurement {
  Backend device = Backend::cpu;
  std::string transport;
  Timing total;  ///< From points in the back end's memory to results there, the tree included.
  std::vector<std::pair<std::string, Timing>> phases;
  OverRanks busy_seconds;  ///< A rank's median time, less its waits for other ranks.
  OverRanks cpu_seconds;   ///< The mean processor time of a rank's calling thread.
  OverRanks peak_bytes;
  OverRanks messages;
  std::int64_t bytes_sent = 0;  ///< By all ranks together, as are the next three.
  std::int64_t control_bytes = 0;
  std::int64_t ghosts = 0;
  std::int64_t moved_points = 0;
  std::int64_t exchanges = 0;
  std::int64_t collectives = 0;
  double imbalance = 1;  ///< The longest time that a rank searched, over the mean.
};

/// Collective.
OverRanks overRanks(comm::Communicator& ranks, double mine);

/// Traffic and memory are those of the last run. Collective.
Measurement summarise(comm::Communicator& ranks, const TimedRuns& timed);

}  // namespace kith::cli
