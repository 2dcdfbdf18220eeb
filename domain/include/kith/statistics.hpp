#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace kith {

/// What one rank has done since its context was made or `resetStatistics` was called.
struct Statistics {
  /// By phase: decompose, build, search, halo, merge, return, catalogue, unbind, properties. On a GPU, a search
  /// runs behind the halo and return phases, and that time counts in both.
  std::map<std::string, double> seconds;
  std::int64_t peak_bytes = 0;     ///< Most memory held on the back end at once, results included.
  std::int64_t bytes_sent = 0;     ///< Bulk data sent to other ranks.
  std::int64_t exchanges = 0;      ///< Rounds of bulk data.
  std::int64_t owned_points = 0;   ///< In this rank's part of the latest tree.
  std::int64_t halo_points = 0;    ///< Points copied here from other ranks.
  std::int64_t collectives = 0;    ///< Calls of MPI collectives, or of what stands for them among threads.
  std::int64_t messages = 0;       ///< Sent to single ranks, with bulk or control data.
  std::int64_t control_bytes = 0;  ///< Counts, boxes and other control data sent to single ranks.
  double seconds_waiting = 0;      ///< For other ranks, and for data on its way. It is part of `seconds` too.
};

}  // namespace kith
