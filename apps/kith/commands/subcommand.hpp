#pragma once

#include <memory>
#include <string>
#include <vector>

namespace kith::cli {

struct CommonOptions;
class Options;
class Session;

/// An option that has no effect on this command line. It is no error, since a script may pass it to every line.
struct IdleOption {
  static IdleOption without(const std::string& needed, const std::string& name) {
    return {name, name + " has no effect without " + needed};
  }

  /// One whose results would show only in the output file.
  static IdleOption withoutOutput(const std::string& name) { return without("-o", name); }

  std::string name;
  std::string notice = name + " has no effect here";
};

/// A subcommand such as `kith fof`. To add one, declare its factory below and list it in command.cpp.
class Subcommand {
 public:
  virtual ~Subcommand() = default;

  /// Binds options to this object's members.
  virtual void declare(Options& options) = 0;

  /// Throws if the options make no sense whatever the files hold. That is wrong use, with exit status 2.
  virtual void validate(const CommonOptions&) const {}

  /// Each of these that the user gave gets its notice.
  virtual std::vector<IdleOption> idleOptions(const CommonOptions&) const { return {}; }

  /// Runs on every rank, under `Communicator::guard`: it may throw on any of them.
  virtual void run(Session& session) = 0;
};

struct SubcommandEntry {
  const char* name;
  const char* purpose;
  std::unique_ptr<Subcommand> (*make)();
};

std::unique_ptr<Subcommand> makeFof();
std::unique_ptr<Subcommand> makeDbscan();
std::unique_ptr<Subcommand> makeKnn();
std::unique_ptr<Subcommand> makeDensity();
std::unique_ptr<Subcommand> makePairs();
std::unique_ptr<Subcommand> makeTrees();
std::unique_ptr<Subcommand> makeExtract();
std::unique_ptr<Subcommand> makeInfo();
std::unique_ptr<Subcommand> makeCheck();
std::unique_ptr<Subcommand> makeGenerate();
std::unique_ptr<Subcommand> makeBench();

}  // namespace kith::cli
