#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "io/output/output_file.hpp"
#include "kith/kith.hpp"
#include "options/options.hpp"
#include "process/progress.hpp"
#include "session/device_choice.hpp"
#include "session/summary.hpp"

namespace kith::cli {

/// What every subcommand runs with: the ranks, the library's context, the clock, and the ways to tell the user.
/// Only rank 0 prints.
class Session {
 public:
  Session(comm::Communicator& world, const CommonOptions& options);

  comm::Communicator& world() { return world_; }
  const CommonOptions& options() const { return options_; }
  Summary& summary() { return summary_; }

  /// Tells --device auto of work that lies ahead, as `DeviceChoice::expect` does. Call it before reading. Collective.
  void expectWork(double cpuSeconds) { device_.expect(cpuSeconds); }

  /// The library's context. It is made on first use, which is collective.
  Context& context();

  /// The options of `context()`, as a start for making another.
  ContextOptions contextOptions();

  /// Every rank's hardware. Collective.
  const std::vector<RankInfo>& hardware();

  /// The back end that --device names. Auto gives the GPU if all ranks have one, however small the job. Collective.
  Backend bestDevice();

  /// Runs `work`, shows `name` as the progress and adds the time to "seconds/<name>". Collective.
  /// Make every collective call of the library in a phase. A phase starts by checking that no rank has failed;
  /// the library cannot tell, since it has its own communicator, and would wait for that rank for ever.
  /// If the library refuses an argument, which it does on all ranks, `findCause` may throw an error that says more.
  template <class Work>
  auto phase(const std::string& name, Work&& work, const std::function<void()>& findCause = {}) -> decltype(work()) {
    const PhaseTimer timer(*this, name);
    try {
      return work();
    } catch (const Error& error) {
      if (findCause && error.code() == ErrorCode::invalid_argument) findCause();
      throw;
    }
  }

  /// Tells the progress line that part number `part` of `count` equal parts starts now.
  void startPart(std::int64_t part, std::int64_t count);

  /// Tells it that this fraction of the part is done.
  void showProgress(double done);

  /// Puts the tree's points, box, device and transport in the summary. `points` describes them in words.
  void recordTree(const Tree& tree, const std::vector<double>& box, const std::string& points);

  /// "65536 points of type 1 on 4 ranks (gpu, nccl) in 0.52 s", once a tree has been built.
  std::string describeRun() const;

  /// Prints a line of the readable summary on standard output. --json and --quiet leave it out.
  template <class... Args>
  void say(fmt::format_string<Args...> line, Args&&... args) {
    if (!options_.quiet) report(line, std::forward<Args>(args)...);
  }

  /// Prints a line of the result itself, which only --json leaves out.
  template <class... Args>
  void report(fmt::format_string<Args...> line, Args&&... args) {
    if (!options_.json) print(fmt::format(line, std::forward<Args>(args)...));
  }

  /// Prints a note on standard error and adds it to the summary's "notices". Repeats are dropped.
  void notice(std::string_view message);

  /// The same for a notice on how the input was understood, which the output file keeps too. Every rank must give it.
  void inputNotice(const std::string& message);
  void inputNotices(const std::vector<std::string>& messages);
  const std::vector<std::string>& inputNotices() const { return inputNotices_; }

  /// Tells the user that a file was written, and puts its path in the summary under `key`.
  void reportFile(const std::string& key, const std::string& path, std::string_view linePrefix = "");

  /// Prints the JSON summary, if it was asked for. Collective.
  void finish();

 private:
  class PhaseTimer {
   public:
    PhaseTimer(Session& session, const std::string& name);
    ~PhaseTimer();
    PhaseTimer(const PhaseTimer&) = delete;
    PhaseTimer& operator=(const PhaseTimer&) = delete;

   private:
    Session& session_;
    double& seconds_;
    Stopwatch clock_;
  };

  void print(const std::string& line);

  comm::Communicator& world_;
  const CommonOptions& options_;
  Stopwatch clock_;
  Progress progress_;
  Summary summary_;
  std::vector<std::string> notices_;
  std::vector<std::string> inputNotices_;
  std::map<std::string, double> seconds_;
  std::string phase_;
  double part_ = 0;
  double parts_ = 1;
  std::string tree_;
  std::vector<RankInfo> hardware_;
  DeviceChoice device_;
  std::optional<Context> context_;
};

inline const char* nameOf(Backend device) { return device == Backend::gpu ? "gpu" : "cpu"; }

}  // namespace kith::cli
