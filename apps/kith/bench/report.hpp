// What `kith bench` says of one query, as text and as JSON.
#pragma once

#include <optional>

#include "bench/measurement.hpp"
#include "particles/layouts.hpp"
#include "session/session.hpp"

namespace kith::cli {

struct BenchResult {
  Query query = Query::knn;
  Job job;
  Layout layout = Layout::scattered;
  int ranks = 1;
  int threads = 1;  ///< Of each rank.
  bool take_turns = false;
  std::int64_t points = 0;
  OverRanks given_points;
  Measurement together;                ///< Of the ranks in one tree.
  Measurement alone;                   ///< Of each rank with only a compact share of the points.
  std::optional<Measurement> rebuild;  ///< For `update`: of a new tree in its place.
  std::optional<double> efficiency;

  /// How long the ranks take or, where they take turns, would take with a device each and no waits.
  double seconds() const { return take_turns ? together.busy_seconds.max : together.total.median; }
};

/// Sets entry `number` of the summary's "runs".
void recordBench(Summary& summary, int number, const BenchResult& result);

void printBench(Session& session, const BenchResult& result);

}  // namespace kith::cli
