// One rank's timings of a query, as `kith bench` takes them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "kith/kith.hpp"

namespace kith::cli {

/// The searches include the build of their tree. `build` is that alone, and is what `update` is compared with.
enum class Query { knn, fof, catalogue, update, subhaloes, build };

/// The name of each query that the command line can ask for.
std::vector<std::pair<std::string, Query>> queryNames();
std::string nameOf(Query query);

struct Job {
  Box box;
  std::int64_t k = 0;
  double link_length = 0;
  std::int64_t repeats = 0;
  double softening = 0;
};

/// A rank's points, in host memory.
struct Share {
  Array positions;
  Array velocities;            ///< For `subhaloes`, where G and each mass are 1.
  std::array<Array, 2> steps;  ///< For `update` and `build`: after one step and after two, between which they go.
};

struct TimedRun {
  double seconds = 0;      ///< From points in the back end's memory to results there.
  double cpu_seconds = 0;  ///< Of the calling thread.
  Statistics statistics;
};

struct TimedRuns {
  Backend device = Backend::cpu;
  std::string transport;
  std::vector<TimedRun> runs;
  std::int64_t moved_here = 0;  ///< Points that this rank owns in the last tree, and another rank gave.
};

/// Runs `query` once to warm up and then `job.repeats` times, each after a call of `lineUp`. `memory` is where the
/// back end of `context` works. Collective.
TimedRuns timeRuns(Context& context, Memory memory, Query query, const Job& job, const Share& share,
                   const std::function<void()>& lineUp);

}  // namespace kith::cli
