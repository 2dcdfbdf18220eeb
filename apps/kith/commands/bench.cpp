#include <algorithm>

#include "bench/comparison.hpp"
#include "io/cosmology/scales.hpp"
#include "particles/input.hpp"
#include "particles/test_particles.hpp"
#include "process/launch.hpp"
#include "process/thread_ranks.hpp"
#include "support/environment.hpp"

namespace kith::cli {
namespace {

enum class Scaling { none, strong, weak };

class Bench final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.input(Need::optional);
    options.choice("--kind", set_.kind, kindNames(),
                   "Without INPUT, the particles to make (default: clustered, or satellites)");
    options.count("--points", "N", set_.total, "How many; in weak scaling, on each rank (default: 1e6)");
    set_.declare(options);
    for (const char* name : {"--kind", "--points", "--seed", "--dimensions"}) options.exclusive(name, "INPUT");
    options.choices("--layout", layouts_, layoutNames(),
                    "How the ranks hold the points: any of scattered, bricks and curve (default: scattered)");
    options.choices("--query", queries_, queryNames(),
                    "Any of knn, fof, catalogue, update and subhaloes (default: knn,fof)");
    options.count("-k", "K", k_, "Neighbours to find (default: 16)");
    options.nonNegative("-b", linkFactor_, "The link length in mean spacings (default: 0.2)");
    options.nonNegative("--link-length", linkLength_, "The link length itself");
    options.exclusive("-b", "--link-length");
    options.nonNegative("--step", stepFactor_,
                        "How far each point moves in an update, in mean spacings (default: 0.01)");
    options.count("--repeats", "R", repeats_, "Timed runs, after one to warm up (default: 5)");
    options.choice("--scaling", scaling_, {{"strong", Scaling::strong}, {"weak", Scaling::weak}},
                   "Run on 1, 2, 4, ... and then all of the ranks");
    options.count("--ranks", "N", threadRanks_, "Run N ranks as threads of this process, in place of mpirun");
    options.flag("--take-turns", takeTurns_, "Let those ranks work one at a time, as if each had the device to itself");
    options.needs("--take-turns", "--ranks");
  }

  void validate(const CommonOptions& common) const override {
    require(asks(Query::knn) || !common.given.contains("-k"), "-k needs knn in --query");
    require(asks(Query::fof) || asks(Query::catalogue) || asks(Query::subhaloes) || !(linkFactor_ || linkLength_),
            "{} needs fof, catalogue or subhaloes in --query", linkFactor_ ? "-b" : "--link-length");
    require(asks(Query::update) || !stepFactor_, "--step needs update in --query");
    if (asks(Query::subhaloes)) {
      require(common.input.empty(),
              "subhaloes are timed on particles that bench makes; for a file, see the times of kith fof --subhaloes "
              "--json");
      require(!common.given.contains("--kind") || set_.hasSatellites(), "subhaloes need --kind satellites or cluster");
    }
    require(scaling_ != Scaling::weak || common.input.empty(), "weak scaling makes its own particles; give no INPUT");
    require(set_.total < kMostPoints, "--points: {} is too large", set_.total);
    require(threadRanks_ <= kMostThreadRanks, "--ranks: at most {} can be threads, not {}", kMostThreadRanks,
            threadRanks_);
  }

  std::vector<IdleOption> idleOptions(const CommonOptions& common) const override {
    return common.input.empty() ? set_.idleOptions() : std::vector<IdleOption>{};
  }

  void run(Session& session) override {
    comm::Communicator& world = session.world();
    require(threadRanks_ == 0 || world.size() == 1,
            "--ranks makes its ranks in one process, but {} were started; leave out the one or the other",
            world.size());
    if (asks(Query::subhaloes) && !set_.hasSatellites()) set_.kind = Kind::satellites;
    const int all = threadRanks_ > 0 ? static_cast<int>(threadRanks_) : world.size();
    ContextOptions options = session.contextOptions();
    options.device = session.bestDevice();
    // The thread count is fixed, since otherwise a run on few ranks would take the cores of the idle ones.
    options.threads = session.hardware()[world.rank()].threads;
    if (threadRanks_ > 0 && environmentText("OMP_NUM_THREADS").empty())
      options.threads = std::max(options.threads / all, 1);
    options.on_progress = {};
    describeSettings(session, all);
    if (threadRanks_ > 0 && !session.options().input.empty()) wholeInput_ = read(session, world);

    for (int count = scaling_ == Scaling::none ? all : 1;; count = std::min(2 * count, all)) {
      session.phase("measure", [&] {
        if (threadRanks_ > 0) return measureOnThreads(session, count, options);
        onFirstRanks(world.handle(), count, [&](Comm part) {
          options.comm = part;
          measureOn(session, part, options);
        });
      });
      if (count == all) break;
    }
  }

 private:
  static constexpr std::int64_t kMostPoints = std::int64_t{1} << 44;
  static constexpr std::int64_t kMostThreadRanks = 1 << 14;
  static constexpr double kDefaultStepFactor = 0.01;
  static constexpr double kSofteningFactor = 0.025;  ///< In mean spacings, as is usual in a simulation.

  struct Sample {
    Array positions;
    Box box;
    Array velocities;
  };

  bool asks(Query query) const { return std::ranges::count(queries_, query) > 0; }

  void describeSettings(Session& session, int ranks) const {
    Summary& summary = session.summary();
    const std::string& input = session.options().input;
    summary.set("ranks", ranks);
    summary.set("scaling", scaling_ == Scaling::none ? "none" : scaling_ == Scaling::weak ? "weak" : "strong");
    summary.set("input", input.empty() ? nameOf(set_.kind) : input);
    summary.set("repeats", repeats_);
    summary.set("take_turns", takeTurns_);
  }

  /// This rank's share of INPUT. Collective.
  Sample read(Session& session, comm::Communicator& ranks) const {
    CommonOptions silent = session.options();
    silent.quiet = true;
    Session part(ranks, silent);
    const Input input(part, Measures::distances);
    require(input.total() > 0, "{} has no points", input.name());
    const Array positions = input.read().positions;
    session.inputNotices(part.inputNotices());
    session.summary().set("types", input.types());
    if (runs_ == 0) session.say("Read {}", input.describePoints());
    input.requireFinite(positions, input.types());  // now, since `input` is gone when the timed runs start
    return {positions, input.box()};
  }

  /// This rank's share of the points to measure with. Collective.
  Sample sample(Session& session, comm::Communicator& ranks, int threads) const {
    if (wholeInput_) {
      const Array& whole = wholeInput_->positions;
      return {io::rowsOf(whole, io::shareOf(whole.rows(), ranks)), wholeInput_->box};
    }
    if (!session.options().input.empty()) return read(session, ranks);
    TestParticles set = set_;
    set.applyOptions(session.options());
    if (scaling_ == Scaling::weak) set.total *= ranks.size();
    const io::Rows rows = io::shareOf(set.total, ranks);
    return {set.make(rows, threads), set.box, asks(Query::subhaloes) ? set.makeVelocities(rows, threads) : Array()};
  }

  /// Only rank 0 uses the session for more than its options, since a session is not for several threads.
  void measureOnThreads(Session& session, int count, const ContextOptions& options) {
    const ThreadRanks preparing(count);
    const ThreadRanks measured(count, takeTurns_);
    onThreads(count, [&](int rank) {
      ContextOptions mine = options;
      mine.comm = measured[rank];
      if (rank != 0) mine.on_notice = {};
      measureOn(session, preparing[rank], mine);
    });
  }

  /// `handle` has the ranks of `options`, and serves to prepare the points and to gather the results.
  void measureOn(Session& session, Comm handle, const ContextOptions& options) {
    comm::Communicator ranks(handle);
    ranks.guard([&] {
      const auto [positions, box, velocities] = sample(session, ranks, options.threads);
      const double spacing = io::Extent(ranks, positions).meanSpacingIn(box);
      const Job job{box, k_, linkLength_.value_or(linkFactor_.value_or(io::kDefaultLinkFactor) * spacing), repeats_,
                    kSofteningFactor * spacing};
      const double step = stepFactor_.value_or(kDefaultStepFactor) * spacing;
      Comparison comparison(ranks, {queries_, job, step, options, takeTurns_}, {positions, velocities});
      for (const Layout layout : layouts_) {
        for (BenchResult& result : comparison.measure(layout)) {
          if (ranks.rank() == 0) report(session, result);
        }
      }
    });
  }

  void report(Session& session, BenchResult& result) {
    if (scaling_ != Scaling::none) {
      const double onOneRank = onOneRank_.try_emplace(result.query, result.seconds()).first->second;
      result.efficiency = onOneRank / result.seconds() / (scaling_ == Scaling::strong ? result.ranks : 1);
    }
    recordBench(session.summary(), runs_++, result);
    printBench(session, result);
  }

  TestParticles set_{.total = 1'000'000};
  std::vector<Layout> layouts_{Layout::scattered};
  std::vector<Query> queries_{Query::knn, Query::fof};
  std::int64_t k_ = 16;
  std::optional<double> linkFactor_;
  std::optional<double> linkLength_;
  std::optional<double> stepFactor_;
  std::int64_t repeats_ = 5;
  Scaling scaling_ = Scaling::none;
  std::int64_t threadRanks_ = 0;  ///< 0 where the ranks are those that the command was started on.
  bool takeTurns_ = false;

  std::optional<Sample> wholeInput_;  ///< Read once for ranks that are threads, since HDF5 is not for several.
  std::map<Query, double> onOneRank_;
  int runs_ = 0;
};

}  // namespace

std::unique_ptr<Subcommand> makeBench() { return std::make_unique<Bench>(); }

}  // namespace kith::cli
