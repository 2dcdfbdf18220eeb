#include "bench/measurement.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace kith::cli {
namespace {

constexpr std::array kPhases{"decompose", "build",     "search", "halo",      "merge",
                             "return",    "catalogue", "unbind", "properties"};

template <class Measure>
std::vector<double> ofEachRun(const TimedRuns& timed, const Measure& measure) {
  std::vector<double> values(timed.runs.size());
  std::ranges::transform(timed.runs, values.begin(), measure);
  return values;
}

std::vector<double> secondsIn(const std::string& phase, const TimedRuns& timed) {
  return ofEachRun(timed, [&](const TimedRun& run) {
    return run.statistics.seconds.contains(phase) ? run.statistics.seconds.at(phase) : 0;
  });
}

double medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double meanOf(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

Timing timingOf(comm::Communicator& ranks, std::vector<double> seconds) {
  ranks.allReduce(seconds, comm::Reduction::max);
  return {medianOf(seconds), std::ranges::min(seconds), std::ranges::max(seconds)};
}

}  // namespace

OverRanks overRanks(comm::Communicator& ranks, double mine) {
  OverRanks result{mine, mine};
  ranks.allReduce({&result.mean, 1}, comm::Reduction::sum);
  ranks.allReduce({&result.max, 1}, comm::Reduction::max);
  result.mean = std::min(result.mean / ranks.size(), result.max);  // rounding may not put it above
  return result;
}

Measurement summarise(comm::Communicator& ranks, const TimedRuns& timed) {
  Measurement result{timed.device, timed.transport, timingOf(ranks, ofEachRun(timed, &TimedRun::seconds))};
  for (const char* phase : kPhases) result.phases.emplace_back(phase, timingOf(ranks, secondsIn(phase, timed)));
  const auto busy = [](const TimedRun& run) { return run.seconds - run.statistics.seconds_waiting; };
  result.busy_seconds = overRanks(ranks, medianOf(ofEachRun(timed, busy)));
  // Some systems count processor time in coarse ticks, which a mean evens out and a median does not.
  result.cpu_seconds = overRanks(ranks, meanOf(ofEachRun(timed, &TimedRun::cpu_seconds)));
  const OverRanks searching = overRanks(ranks, meanOf(secondsIn("search", timed)));
  if (searching.mean > 0) result.imbalance = searching.max / searching.mean;

  const Statistics& last = timed.runs.back().statistics;
  result.peak_bytes = overRanks(ranks, static_cast<double>(last.peak_bytes));
  result.messages = overRanks(ranks, static_cast<double>(last.messages));
  result.bytes_sent = ranks.sum(last.bytes_sent);
  result.control_bytes = ranks.sum(last.control_bytes);
  result.ghosts = ranks.sum(last.halo_points);
  result.moved_points = ranks.sum(timed.moved_here);
  result.exchanges = ranks.max(last.exchanges);
  result.collectives = ranks.max(last.collectives);
  return result;
}

}  // namespace kith::cli
