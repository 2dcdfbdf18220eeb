#include "check/hazards.hpp"

#include <algorithm>
#include <future>
#include <limits>

#include "check/cuda_driver.hpp"
#include "check/trial.hpp"
#include "io/arrays/host_arrays.hpp"
#include "process/launch.hpp"

namespace kith::cli::check {
namespace {

/// Cells along a brick's edge. These trials are about how the library is called, so they can be small.
constexpr std::int64_t kSmallSide = 4;

/// Every collective call of the library is the first thing in a phase, or follows only other such calls. So a rank that
/// fails by itself never leaves the others waiting in the library.
class Hazards {
 public:
  Hazards(Session& session, Context& context, ContextOptions options, std::function<void(const std::string&)> pass)
      : session_(session), context_(context), options_(std::move(options)), pass_(std::move(pass)) {
    options_.on_progress = {};  // these contexts also run on other threads
    options_.on_notice = {};
  }

  void tryAll(const std::set<int>& gpusAtStart) {
    tryErrorOnOneRank();
    trySecondContext();
    if (world_.size() > 1) trySubCommunicators();
    if (onGpu()) lookForStrayContexts(gpusAtStart);
    if (world_.size() > 1) tryEmptyRanks();  // last, since it opens a second GPU on purpose
  }

 private:
  bool onGpu() const { return options_.device == Backend::gpu; }
  const RankInfo& myHardware() const { return hardware_.at(world_.rank()); }

  template <class Work>
  auto step(Work&& work) {
    return session_.phase("hazards", std::forward<Work>(work));
  }

  static Trial trialOf(Dealing dealing, const comm::Communicator& ranks) {
    return {Problem(Pattern::clustered, dealing, ranks.size(), kSmallSide), Scalar::float32, ranks.rank()};
  }

  Answers ask(const Context& context) const { return trial_.ask(trial_.build(context, trial_.positions())); }

  void search(Context& context, const std::string& when) {
    trial_.compare(world_, context, step([&] { return ask(context); }), when);
  }

  /// Throws unless `work` ends, on every rank, in the same error, which holds `words`.
  void expectError(const std::string& words, const std::function<void()>& work) {
    std::string message = "no error";
    step([&] {
      try {
        work();
      } catch (const Error& error) {
        message = error.what();
        if (message.find(words) == std::string::npos) throw;
      }
    });
    world_.requireSame(message);
    if (message.find(words) == std::string::npos) fail(ErrorCode::internal, "the error '{}' was lost", words);
  }

  void tryErrorOnOneRank() {
    const bool isAtFault = world_.rank() + 1 == world_.size();
    const Array spoiled = context_.copy(trial_.positions(), Memory::host);
    if (isAtFault) spoiled.as<float>().back() = std::numeric_limits<float>::quiet_NaN();
    expectError("NaN", [&] { trial_.build(context_, spoiled); });

    constexpr const char* kOnPurpose = "this rank fails on purpose";
    const auto callback = [&](const Neighbours&) {
      if (isAtFault) throw std::runtime_error(kOnPurpose);
    };
    expectError(kOnPurpose, [&] { trial_.build(context_, trial_.positions()).knnBatches({.k = 4}, callback); });
    search(context_, "after an error");
    pass_("an error on one rank reaches all, and the context still works");
  }

  void trySecondContext() {
    ContextOptions options = options_;
    if (onGpu()) options.stream = perThreadStream();
    std::optional<Context> second = step([&] { return Context(options); });
    if (step([&] { return second->transport(); }) == "nccl") tryFullPool(*second);
    if (onGpu()) {
      search(*second, "on CUDA's per-thread stream");
      pass_("searches on CUDA's per-thread stream");
    }
    tryAtOnce(*second);

    if (world_.size() == 1) return;
    if (world_.rank() % 2 == 1) second.reset();
    world_.agree();
    second.reset();
    search(context_, "after another context was dropped");
    pass_("some ranks drop a context before the others do");
  }

  /// NCCL allocates when it first meets a peer. By then, Kith's pool may have cached all of the GPU's memory.
  void tryFullPool(Context& context) {
    std::vector<Array> blocks{context.copy(io::hostArray(32 << 20, 1, Scalar::int32), Memory::device)};
    world_.agree();  // ranks that share a GPU each need their first block
    try {
      while (true) blocks.push_back(context.copy(blocks.front(), Memory::device));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
    }
    world_.agree();
    blocks.clear();
    step([&] { context.checkExchange(1 << 20); });
    context.releaseMemory();
    pass_("NCCL connects while Kith's pool holds all of the GPU's memory");
  }

  void tryAtOnce(Context& second) {
    if (world_.any(!allowsManyThreads(world_.handle()))) {
      return session_.notice("this MPI allows only one thread to call it, so two contexts at once were not tried");
    }
    std::future<Answers> other;
    const Answers first = step([&] {
      other = std::async(std::launch::async, [&] { return ask(second); });
      Answers answers = ask(context_);
      other.wait();
      return answers;
    });
    const Answers ofSecond = world_.guard([&] { return other.get(); });
    trial_.compare(world_, context_, first, "while another context is at work");
    trial_.compare(world_, second, ofSecond, "while another context is at work");
    pass_("two contexts work at once");
  }

  /// Even and odd ranks each search by themselves, and must keep their GPUs.
  void trySubCommunicators() {
    step([&] {
      inGroups(world_.handle(), world_.rank() % 2, [&](Comm half) {
        comm::Communicator ranks(half);
        ranks.guard([&] {
          ContextOptions options = options_;
          options.comm = half;
          const Trial trial = trialOf(Dealing::scattered, ranks);
          ranks.agree();
          Context context(options);
          const std::string gpu = context.describeRanks().at(ranks.rank()).gpu_uuid;
          trial.compare(ranks, context, trial.ask(trial.build(context, trial.positions())), "on half of the ranks");
          if (onGpu() && gpu != myHardware().gpu_uuid) {
            fail(ErrorCode::internal, "rank {} takes another GPU in a communicator of half the ranks", world_.rank());
          }
        });
      });
    });
    world_.agree();
    pass_("two halves of the ranks work side by side");
  }

  /// Such a context costs memory and breaks no result, and MPI or NCCL may be what made it. So it is only noted.
  void lookForStrayContexts(std::set<int> expected) {
    expected.insert(myHardware().gpu);
    const bool hasStray = !std::ranges::includes(expected, gpusWithContext());
    const std::int64_t first = world_.min(hasStray ? world_.rank() : world_.size());
    if (first == world_.size()) return pass_("no rank has opened a GPU other than its own");
    session_.notice(fmt::format("rank {} has opened a GPU other than its own, which takes memory there", first));
  }

  /// On GPUs, the application has dealt them out in an order of its own. A rank with no points must follow that too.
  void tryEmptyRanks() {
    const Trial trial = trialOf(Dealing::halfEmpty, world_);
    if (!onGpu()) {
      const Answers answers = step([&] { return trial.ask(trial.build(context_, trial.positions())); });
      trial.compare(world_, context_, answers, "when half of the ranks are empty");
      return pass_("half of the ranks give no points");
    }

    int gpu = nextGpu(myHardware().gpu);
    std::shared_ptr<void> current = useGpu(gpu);
    if (world_.any(!current)) {
      current.reset();
      current = useGpu(gpu = myHardware().gpu);
    }
    const Array positions = Context({.device = Backend::gpu, .gpu = gpu}).copy(trial.positions(), Memory::device);
    Context context = step([&] { return Context(options_); });
    const Tree tree = step([&] { return trial.build(context, positions); });
    trial.compare(world_, context, step([&] { return trial.ask(tree); }), "when half of the ranks are empty");
    if (const std::string usual = step([&] { return context_.transport(); });
        usual == "nccl" && tree.transport() != usual) {
      fail(ErrorCode::internal, "ranks with no points do not keep to the GPUs that the application chose");
    }
    pass_("half of the ranks give no points, on GPUs that the application chose");
  }

  Session& session_;
  comm::Communicator& world_ = session_.world();
  const std::vector<RankInfo>& hardware_ = session_.hardware();
  Context& context_;
  ContextOptions options_;
  std::function<void(const std::string&)> pass_;
  Trial trial_ = trialOf(Dealing::scattered, world_);
};

}  // namespace

void tryHazards(Session& session, Context& context, const ContextOptions& options, const std::set<int>& gpusAtStart,
                const std::function<void(const std::string&)>& pass) {
  Hazards(session, context, options, pass).tryAll(gpusAtStart);
}

}  // namespace kith::cli::check
