#include "bench/timed_runs.hpp"

#include <algorithm>
#include <any>
#include <ctime>
#include <optional>

#include "api/bindings/arguments.hpp"
#include "io/arrays/host_arrays.hpp"
#include "process/progress.hpp"

namespace kith::cli {
namespace {

double threadCpuSeconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

/// Returns the results, so that they can be freed after the clock has stopped.
std::any searchIn(const Tree& tree, Query query, const Job& job, const Array& velocities) {
  if (query == Query::knn && job.k > 0) return tree.knn({.k = job.k});
  if (query == Query::fof) return tree.fof({.link_length = job.link_length});
  if (query == Query::catalogue) return tree.catalogue({.link_length = job.link_length});
  if (query != Query::subhaloes) return {};
  return tree.catalogue({.link_length = job.link_length,
                         .fields = {.velocities = velocities.field()},
                         .subhaloes = true,
                         .gravitational_constant = 1,
                         .softening = {job.softening}});
}

/// Collective.
std::int64_t countMovedHere(const Tree& tree, std::int32_t rank) {
  const Array givers = tree.toOwners({Field::strided(&rank, tree.localSize(), 0)}).front();
  return givers.rows() - std::ranges::count(givers.as<const std::int32_t>(), rank);
}

}  // namespace

std::vector<std::pair<std::string, Query>> queryNames() {
  return {{"knn", Query::knn},
          {"fof", Query::fof},
          {"catalogue", Query::catalogue},
          {"update", Query::update},
          {"subhaloes", Query::subhaloes}};
}

std::string nameOf(Query query) { return queryNames().at(static_cast<std::size_t>(query)).first; }

TimedRuns timeRuns(Context& context, Memory memory, Query query, const Job& job, const Share& share,
                   const std::function<void()>& lineUp) {
  const auto place = [&](const Array& positions) {
    return bindings::communicatorOf(context).guard(
        [&] { return memory == Memory::host ? positions : context.copy(positions, memory); });
  };
  std::optional<Tree> tree;
  if (query == Query::update) tree = Tree(context, io::pointsOf(place(share.positions)), {.box = job.box});
  std::vector<Array> inputs;
  if (query == Query::update || query == Query::build) {
    for (const Array& step : share.steps) inputs.push_back(place(step));
  } else {
    inputs.push_back(place(share.positions));
  }
  const Array velocities = query == Query::subhaloes ? place(share.velocities) : Array();

  TimedRuns timed;
  for (std::int64_t repeat = 0; repeat <= job.repeats; ++repeat) {
    const Points points = io::pointsOf(inputs[repeat % inputs.size()]);
    if (query != Query::update) tree.reset();
    lineUp();
    context.resetStatistics();
    const double cpuBefore = threadCpuSeconds();
    const Stopwatch clock;
    if (tree) {
      tree->update(points);
    } else {
      tree = Tree(context, points, {.box = job.box});
    }
    const std::any results = searchIn(*tree, query, job, velocities);
    const TimedRun run{clock.seconds(), threadCpuSeconds() - cpuBefore, context.statistics()};
    if (repeat > 0) timed.runs.push_back(run);
  }
  timed.device = tree->device();
  timed.transport = tree->transport();
  if (context.ranks() > 1) timed.moved_here = countMovedHere(*tree, context.rank());
  return timed;
}

}  // namespace kith::cli
