// Timing the ranks together in one tree, and each alone with its own points.
#pragma once

#include <map>
#include <vector>

#include "bench/report.hpp"

namespace kith::cli {

class Comparison {
 public:
  struct Settings {
    std::vector<Query> queries;
    Job job;
    double step_length = 0;  ///< Of `update`.
    ContextOptions context;  ///< With the back end and the threads chosen.
    bool take_turns = false;
  };

  /// `ranks` are those of `settings.context`, but never take turns. `given` has this rank's points, and no steps.
  Comparison(comm::Communicator& ranks, Settings settings, Share given);

  /// A result for each query. Collective.
  std::vector<BenchResult> measure(Layout layout);

 private:
  using Timings = std::map<Query, TimedRuns>;

  const Share& shareIn(Layout layout);
  const Timings& timeAlone(Layout layout);
  Memory memory() const { return settings_.context.device == Backend::gpu ? Memory::device : Memory::host; }

  comm::Communicator& ranks_;
  Settings settings_;
  Share given_;
  int gpu_ = -1;  ///< That this rank uses among the others.
  std::map<Layout, Share> shares_;
  std::map<Layout, Timings> alone_;
};

}  // namespace kith::cli
