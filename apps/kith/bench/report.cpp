#include "bench/report.hpp"

namespace kith::cli {
namespace {

double forEachPoint(const BenchResult& result, std::int64_t amount) {
  return static_cast<double>(amount) / static_cast<double>(result.points);
}

OverRanks busyRatio(const Measurement& a, const Measurement& b) {
  return {a.busy_seconds.mean / b.busy_seconds.mean, a.busy_seconds.max / b.busy_seconds.max};
}

double speedAgainstAlone(const BenchResult& result) { return result.alone.total.median / result.together.total.median; }

/// Only then does a rank's own thread do all of its work.
bool hasCpuTime(const BenchResult& result) { return result.together.device == Backend::cpu && result.threads == 1; }

std::string titleOf(const BenchResult& result) {
  if (result.query == Query::update) return "update";
  if (result.query == Query::knn) return fmt::format("knn, k = {}", result.job.k);
  return fmt::format("{}, link length {:.6g}", nameOf(result.query), result.job.link_length);
}

void printPhases(Session& session, const BenchResult& result) {
  const auto row = [&](const std::string& phase, const Timing& timing) {
    session.report("  {:<10} {:12.3f} {:12.3f} {:12.3f}", phase, 1e3 * timing.median, 1e3 * timing.min,
                   1e3 * timing.max);
  };
  session.report("  {:<10} {:>12} {:>12} {:>12}{}", "phase", "median ms", "min ms", "max ms",
                 result.take_turns ? "  (with the waits for a turn)" : "");
  for (const auto& [phase, timing] : result.together.phases) {
    if (timing.max > 0 || (phase != "catalogue" && phase != "unbind" && phase != "properties")) row(phase, timing);
  }
  row("total", result.together.total);
}

void printBusyTimes(Session& session, const BenchResult& result) {
  const auto row = [&](const char* name, const OverRanks& values, double scale = 1e3) {
    session.report("  {:<23} {:12.3f} {:12.3f}", name, scale * values.mean, scale * values.max);
  };
  session.report("  {:<23} {:>12} {:>12}", "a rank", "mean", "slowest");
  row("busy ms", result.together.busy_seconds);
  if (result.ranks > 1) {
    row("alone ms", result.alone.busy_seconds);
    row("busy / alone", busyRatio(result.together, result.alone), 1);
    if (hasCpuTime(result)) row("processor ms", result.together.cpu_seconds);
  }
  if (result.rebuild) {
    row("new build, busy ms", result.rebuild->busy_seconds);
    row("update / new build", busyRatio(result.together, *result.rebuild), 1);
  }
}

}  // namespace

void recordBench(Summary& summary, int number, const BenchResult& result) {
  const Measurement& together = result.together;
  const std::string run = fmt::format("runs/{}/", number);
  const auto set = [&](const std::string& key, const Summary::Value& value) { summary.set(run + key, value); };
  const auto setTiming = [&](const std::string& phase, const Timing& timing) {
    set("seconds/" + phase + "/median", timing.median);
    set("seconds/" + phase + "/min", timing.min);
    set("seconds/" + phase + "/max", timing.max);
  };
  const auto setOverRanks = [&](const std::string& key, const OverRanks& values) {
    set(key + "/mean", values.mean);
    set(key + "/max", values.max);
  };
  for (const std::string& prefix : {std::string(), run}) {  // the top level ends up describing the largest run
    summary.set(prefix + "points", result.points);
    summary.set(prefix + "device", nameOf(together.device));
    summary.set(prefix + "transport", together.transport);
  }
  set("query", nameOf(result.query));
  if (result.query == Query::knn) set("k", result.job.k);
  if (result.query != Query::knn && result.query != Query::update) set("link_length", result.job.link_length);
  set("ranks", result.ranks);
  set("threads", result.threads);
  setTiming("total", together.total);
  for (const auto& [phase, timing] : together.phases) setTiming(phase, timing);
  summary.setBytes(run + "peak_bytes", together.peak_bytes.max);
  set("bytes_sent", together.bytes_sent);
  set("exchanges", together.exchanges);
  set("halo_share", forEachPoint(result, together.ghosts));
  set("imbalance", together.imbalance);
  if (result.efficiency) set("efficiency", *result.efficiency);

  set("layout", nameOf(result.layout));
  setOverRanks("given_points", result.given_points);
  set("moved_share", forEachPoint(result, together.moved_points));
  set("mean_peak_bytes", together.peak_bytes.mean);
  set("collectives", together.collectives);
  setOverRanks("messages", together.messages);
  set("bytes_per_point", forEachPoint(result, together.bytes_sent));
  set("control_bytes_per_point", forEachPoint(result, together.control_bytes));
  setOverRanks("busy_seconds", together.busy_seconds);
  setOverRanks("alone_seconds", result.alone.busy_seconds);
  setOverRanks("busy_over_alone", busyRatio(together, result.alone));
  if (!result.take_turns) set("speed_against_alone", speedAgainstAlone(result));
  if (hasCpuTime(result)) {
    setOverRanks("cpu_seconds", together.cpu_seconds);
    setOverRanks("alone_cpu_seconds", result.alone.cpu_seconds);
  }
  if (result.rebuild) {
    setOverRanks("rebuild_seconds", result.rebuild->busy_seconds);
    setOverRanks("update_over_rebuild", busyRatio(together, *result.rebuild));
  }
}

void printBench(Session& session, const BenchResult& result) {
  const Measurement& together = result.together;
  const bool manyRanks = result.ranks > 1;
  session.report("{}: {} on {} of {} ({}, {}){}", titleOf(result), counted(result.points, "point"),
                 counted(result.ranks, "rank"), counted(result.threads, "thread"), nameOf(together.device),
                 together.transport, manyRanks ? ", " + nameOf(result.layout) : "");
  printPhases(session, result);
  if (manyRanks || result.rebuild) printBusyTimes(session, result);
  session.report("  {:.3g} points/s{}{}{}", static_cast<double>(result.points) / result.seconds(),
                 result.take_turns ? " of the slowest rank's busy time" : "",
                 result.efficiency ? fmt::format(", efficiency {:.0f}%", 100 * *result.efficiency) : "",
                 manyRanks && !result.take_turns
                     ? fmt::format(", {:.0f}% of the speed of independent runs", 100 * speedAgainstAlone(result))
                     : "");
  if (manyRanks) {
    session.report("  {}, and {:.1f} messages from a rank (at most {})", counted(together.collectives, "collective"),
                   together.messages.mean, together.messages.max);
    session.report("  {:.3g} bytes and {:.3g} control bytes for each point; {:.3g}% of the points changed rank",
                   forEachPoint(result, together.bytes_sent), forEachPoint(result, together.control_bytes),
                   100 * forEachPoint(result, together.moved_points));
  }
  session.report("  peak memory {} on a rank, {} sent in {}, halo share {:.2f}%, imbalance {:.2f}\n",
                 describeBytes(together.peak_bytes.max), describeBytes(static_cast<double>(together.bytes_sent)),
                 counted(together.exchanges, "exchange"), 100 * forEachPoint(result, together.ghosts),
                 together.imbalance);
}

}  // namespace kith::cli
