#include "session/session.hpp"

#include <algorithm>
#include <cstdio>

namespace kith::cli {

Session::Session(comm::Communicator& world, const CommonOptions& options)
    : world_(world), options_(options), progress_(world.rank() == 0 && !options.quiet), device_(world, options.device) {
  summary_.set("command", options.command);
  summary_.set("version", KITH_VERSION);
  summary_.set("ranks", world.size());
}

ContextOptions Session::contextOptions() {
  return {.comm = world_.handle(),
          .device = options_.device,
          .on_notice = [this](std::string_view message) { notice(message); },
          .on_progress = [this](std::string_view, double done) { showProgress(done); }};
}

Context& Session::context() {
  if (!context_) {
    ContextOptions options = contextOptions();
    options.device = device_.settle();
    world_.agree();
    context_.emplace(options);
  }
  return *context_;
}

const std::vector<RankInfo>& Session::hardware() {
  world_.agree();
  // The context is on the CPU, so that a login node with no GPU can be described even if --device asks for one.
  if (hardware_.empty()) hardware_ = Context({.comm = world_.handle(), .device = Backend::cpu}).describeRanks();
  return hardware_;
}

Backend Session::bestDevice() {
  if (options_.device != Backend::automatic) return options_.device;
  return std::ranges::all_of(hardware(), [](const RankInfo& rank) { return rank.gpu >= 0; }) ? Backend::gpu
                                                                                             : Backend::cpu;
}

Session::PhaseTimer::PhaseTimer(Session& session, const std::string& name)
    : session_(session), seconds_(session.seconds_[name]) {
  session.world_.agree();
  session.phase_ = name;
  session.showProgress(0);
  clock_ = {};
}

Session::PhaseTimer::~PhaseTimer() {
  seconds_ += clock_.seconds();
  session_.progress_.update("");
}

void Session::startPart(std::int64_t part, std::int64_t count) {
  part_ = static_cast<double>(part);
  parts_ = static_cast<double>(count);
}

void Session::showProgress(double done) { progress_.update(phase_, (part_ + done) / parts_); }

void Session::recordTree(const Tree& tree, const std::vector<double>& box, const std::string& points) {
  summary_.set("points", tree.size());
  summary_.set("dimensions", tree.dimensions());
  summary_.set("precision", nameOf(tree.type()));
  summary_.set("box", box);
  summary_.set("device", nameOf(tree.device()));
  summary_.set("transport", tree.transport());
  tree_ = fmt::format("{} on {} ({}{})", points, counted(world_.size(), "rank"), nameOf(tree.device()),
                      world_.size() > 1 ? ", " + tree.transport() : "");
}

std::string Session::describeRun() const { return fmt::format("{} in {:.2f} s", tree_, clock_.seconds()); }

void Session::notice(std::string_view message) {
  if (world_.rank() != 0 || std::ranges::find(notices_, message) != notices_.end()) return;
  notices_.emplace_back(message);
  if (!options_.quiet) progress_.print(stderr, fmt::format("kith: note: {}", message));
}

void Session::inputNotice(const std::string& message) {
  if (std::ranges::count(inputNotices_, message) == 0) inputNotices_.push_back(message);
  notice(message);
}

void Session::inputNotices(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) inputNotice(message);
}

void Session::reportFile(const std::string& key, const std::string& path, std::string_view linePrefix) {
  summary_.set(key, path);
  say("{}Wrote {}", linePrefix, path);
}

void Session::print(const std::string& line) {
  if (world_.rank() == 0) progress_.print(stdout, line);
}

void Session::finish() {
  if (options_.json) {
    seconds_["total"] = clock_.seconds();
    for (auto& [name, seconds] : seconds_) {
      world_.allReduce({&seconds, 1}, comm::Reduction::max);
      summary_.set("seconds/" + name, seconds);
    }
    if (!tree_.empty()) summary_.set("peak_bytes", world_.max(context().statistics().peak_bytes));
    summary_.set("notices", notices_);
    print(summary_.text());
  }
  if (std::ferror(stdout) != 0) fail(ErrorCode::io, "cannot write to standard output");
}

}  // namespace kith::cli
