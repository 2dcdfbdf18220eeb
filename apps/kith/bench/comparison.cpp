#include "bench/comparison.hpp"

#include <algorithm>

#include "api/bindings/arguments.hpp"
#include "particles/steps.hpp"

namespace kith::cli {

Comparison::Comparison(comm::Communicator& ranks, Settings settings, Share given)
    : ranks_(ranks), settings_(std::move(settings)), given_(std::move(given)) {}

const Share& Comparison::shareIn(Layout layout) {
  if (shares_.contains(layout)) return shares_.at(layout);
  Share& share = shares_[layout] = {layOut(ranks_, given_.positions, layout, given_.positions)};
  if (given_.velocities) share.velocities = layOut(ranks_, given_.positions, layout, given_.velocities);
  if (std::ranges::count(settings_.queries, Query::update) == 0) return share;
  for (std::size_t number = 0; number < share.steps.size(); ++number) {
    share.steps[number] = afterStep(ranks_, number == 0 ? share.positions : share.steps[number - 1], settings_.job.box,
                                    {settings_.step_length, number}, settings_.context.threads);
  }
  return share;
}

const Comparison::Timings& Comparison::timeAlone(Layout layout) {
  // A scattered share is sparse, and would have far less to link than a rank has after the points have moved.
  if (layout == Layout::scattered) layout = Layout::bricks;
  if (alone_.contains(layout)) return alone_.at(layout);
  const Share& share = shareIn(layout);
  Job job = settings_.job;
  job.k = std::min(job.k, share.positions.rows());
  Timings& timings = alone_[layout];
  const auto timeAll = [&](const std::function<void()>& lineUp) {
    Context context({.device = settings_.context.device, .gpu = gpu_, .threads = settings_.context.threads});
    for (const Query query : settings_.queries) timings[query] = timeRuns(context, memory(), query, job, share, lineUp);
  };

  if (!settings_.take_turns) timeAll([&] { ranks_.agree(); });
  for (int rank = 0; settings_.take_turns && rank < ranks_.size(); ++rank) {
    ranks_.agree();
    if (rank == ranks_.rank()) timeAll([] {});
  }
  return timings;
}

std::vector<BenchResult> Comparison::measure(Layout layout) {
  const Share& share = shareIn(layout);
  const Job& job = settings_.job;
  Timings together;
  ranks_.agree();  // The context has a communicator of its own, and would wait for a rank that has failed.
  {
    Context context(settings_.context);
    const auto time = [&](Query query) {
      together[query] =
          timeRuns(context, memory(), query, job, share, [&] { bindings::communicatorOf(context).agree(); });
    };
    for (const Query query : settings_.queries) time(query);
    if (together.contains(Query::update)) time(Query::build);
    if (memory() == Memory::device) gpu_ = context.describeRanks()[context.rank()].gpu;
  }
  const Timings& alone = ranks_.size() > 1 ? timeAlone(layout) : together;

  BenchResult result{.job = job,
                     .layout = layout,
                     .ranks = ranks_.size(),
                     .threads = settings_.context.threads,
                     .take_turns = settings_.take_turns,
                     .points = ranks_.sum(share.positions.rows()),
                     .given_points = overRanks(ranks_, static_cast<double>(share.positions.rows()))};
  std::vector<BenchResult> results;
  for (const Query query : settings_.queries) {
    result.query = query;
    result.together = summarise(ranks_, together.at(query));
    result.alone = summarise(ranks_, alone.at(query));
    results.push_back(result);
    if (query == Query::update) results.back().rebuild = summarise(ranks_, together.at(Query::build));
  }
  return results;
}

}  // namespace kith::cli
