#include <algorithm>

#include "check/cuda_driver.hpp"
#include "check/hazards.hpp"
#include "check/trial.hpp"
#include "commands/subcommand.hpp"
#include "reports/installation.hpp"
#include "support/environment.hpp"

namespace kith::cli {
namespace {

class Check final : public Subcommand {
 public:
  void declare(Options& options) override { options.particles("not used", "not used"); }

  std::vector<IdleOption> idleOptions(const CommonOptions&) const override {
    return {{"--types"}, {"--box"}, {"--precision"}};
  }

  void run(Session& session) override {
    using enum check::Dealing;
    const bool mayUseGpus = session.options().device != Backend::cpu;
    const std::set<int> gpusAtStart = mayUseGpus ? check::gpusWithContext() : std::set<int>{};
    // Left to itself, the library would keep so few points on the CPU, and the GPUs would go untried.
    ContextOptions options = session.contextOptions();
    options.device = session.bestDevice();
    const bool onGpu = options.device == Backend::gpu;
    if (onGpu) options.timeout = environmentNumber("KITH_TIMEOUT", kSecondsForNccl);
    Context context = session.phase("start", [&] { return Context(options); });
    reportBuild(session);
    reportRanks(session, session.phase("start", [&] { return context.transport(); }));
    session.report("");

    checkExchange(session, context);
    const auto problemOf = [&](check::Pattern pattern, check::Dealing dealing) {
      return check::Problem(pattern, dealing, session.world().size(), onGpu ? kSideOnGpu : kSideOnCpu);
    };
    const check::Problem everywhere = problemOf(check::Pattern::clustered, scattered);
    checkSearches(session, context, everywhere, Scalar::float32, "clustered points, scattered over the ranks");
    checkSearches(session, context, problemOf(check::Pattern::clustered, pieces), Scalar::float32,
                  "clustered points in compact domains");
    checkSearches(session, context, problemOf(check::Pattern::lattice, bricks), Scalar::float64, "a lattice in bricks");
    check::tryHazards(session, context, options, gpusAtStart, [&](const std::string& what) { pass(session, what); });

    session.summary().set("points", everywhere.total());
    session.summary().set("checks", passed_);
    session.summary().set("passed", true);
    session.report("All {} checks passed on {} ({}).", passed_.size(), counted(session.world().size(), "rank"),
                   nameOf(options.device));
  }

 private:
  /// Cells along the edge of each rank's brick, for 4096 and 32768 points.
  static constexpr std::int64_t kSideOnCpu = 8;
  static constexpr std::int64_t kSideOnGpu = 16;

  /// Nothing here takes long, and a job that is only a check should end with the error and not at its time limit.
  static constexpr double kSecondsForNccl = 180;

  void pass(Session& session, const std::string& what) {
    passed_.push_back(what);
    session.report("ok  {}", what);
  }

  void checkExchange(Session& session, Context& context) {
    const ExchangeCheck exchange = session.phase("exchange", [&] { return context.checkExchange(16 << 20); });
    session.summary().set("bytes_per_second", exchange.bytes_per_second);
    if (session.world().size() == 1) return;
    pass(session, fmt::format("exchange between near and far ranks over {}: {:.3g} GB/s from the slowest",
                              exchange.transport, exchange.bytes_per_second / 1e9));
  }

  void checkSearches(Session& session, Context& context, const check::Problem& problem, Scalar type,
                     const std::string& points) {
    const check::Trial trial = session.phase("reference", [&] { return check::Trial(problem, type, context.rank()); });
    const Tree tree = session.phase("build", [&] { return trial.build(context, trial.positions()); });
    const check::Answers answers = session.phase("search", [&] { return trial.ask(tree); });
    const std::string which = fmt::format("for {}, in {}", points, nameOf(type));
    trial.compare(session.world(), context, answers, which);
    pass(session, "neighbours, groups, radius counts and pair counts are right " + which);
  }

  std::vector<std::string> passed_;
};

}  // namespace

std::unique_ptr<Subcommand> makeCheck() { return std::make_unique<Check>(); }

}  // namespace kith::cli
