// The command line. Only options.cpp includes CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "commands/subcommand.hpp"
#include "io/output/staged_file.hpp"
#include "io/snapshot/snapshot.hpp"
#include "kith/context.hpp"
#include "options/values.hpp"
#include "support/require.hpp"

namespace CLI {
class App;
}

namespace kith::cli {

/// What the subcommands share. A string is empty, and a list too, if its option was not given.
struct CommonOptions {
  io::Sync sync() const { return no_sync ? io::Sync::none : io::Sync::toDisk; }

  std::string command;
  std::string input;
  std::vector<int> types;  ///< Ascending.
  std::vector<std::string> columns;
  std::vector<double> box;  ///< One length for all axes, or one for each; "none" is {0}.
  io::Precision precision = io::Precision::automatic;
  std::string output;
  bool shards = false;
  bool no_sync = false;
  bool dry_run = false;
  Backend device = Backend::automatic;
  bool json = false;
  bool quiet = false;
  std::set<std::string> given;  ///< Every option that was given, by its long name if it has one.
};

/// Throws if the suffix of -o is that of a format other than HDF5.
void requireHdf5Output(const CommonOptions& common);

/// The same for a subcommand that can also write a table of text.
void requireHdf5OrTable(const CommonOptions& common);

/// Throws unless --plot, if it was given, can name a PNG.
void requirePlotName(const std::string& plot, const CommonOptions& common);

enum class Need { optional, required };

/// Declares one subcommand's options. `names` is like "-k", "-o,--output" or, for a positional argument, "COUNT".
/// --device, --json and --quiet are always there.
class Options {
 public:
  using Reader = std::function<void(const std::string& text)>;

  Options(CLI::App& app, CommonOptions& common) : app_(app), common_(common) {}

  /// Declares INPUT, --columns, --types, --box and --precision.
  void input(Need need = Need::required);

  /// Declares --types, --box and --precision, which every subcommand takes. The arguments are their defaults in words.
  void particles(const std::string& defaultBox, const std::string& defaultPrecision);

  /// Declares -o, --shards and --no-sync.
  void output(const std::string& help, Need need = Need::optional);

  void dryRun();

  void flag(const std::string& names, bool& target, const std::string& help);

  /// An option whose text is passed to `read`, which may throw. `placeholder` stands for the value in the help.
  void custom(const std::string& names, const std::string& placeholder, const Reader& read, const std::string& help,
              Need need = Need::optional);

  /// For any type that `parse` reads: text, numbers, lists of them, and optionals.
  template <class T>
  void value(const std::string& names, const std::string& placeholder, T& target, const std::string& help,
             Need need = Need::optional) {
    custom(names, placeholder, [&target](const std::string& text) { parse(text, target); }, help, need);
  }

  /// One or more positional arguments.
  void words(const std::string& name, std::vector<std::string>& target, const std::string& help);

  /// A whole number of 1 or more.
  void count(const std::string& names, const std::string& placeholder, std::int64_t& target, const std::string& help,
             Need need = Need::optional);

  /// A number of 0 or more.
  void nonNegative(const std::string& names, std::optional<double>& target, const std::string& help);

  /// Particle types by number or name, which come out ascending and distinct.
  void types(const std::string& names, std::vector<int>& target, const std::string& help);

  /// One of a few words, each of which stands for a value.
  template <class T>
  void choice(const std::string& names, T& target, const std::vector<std::pair<std::string, T>>& choices,
              const std::string& help, Need need = Need::optional) {
    const std::vector<std::string> words = wordsOf(choices);
    const auto read = [&target, choices, words](const std::string& text) {
      target = choices[indexAmong(words, text)].second;
    };
    custom(names, joined(words, "|"), read, help, need);
  }

  /// Any of those words, separated by commas.
  template <class T>
  void choices(const std::string& names, std::vector<T>& target, const std::vector<std::pair<std::string, T>>& known,
               const std::string& help) {
    const auto read = [&target, known](const std::string& text) {
      target.clear();
      for (const std::string& word : split(text, ',')) target.push_back(known[indexAmong(wordsOf(known), word)].second);
    };
    custom(names, "LIST", read, help);
  }

  /// Refuses the two options together.
  void exclusive(const std::string& first, const std::string& second);

  /// Refuses the first option without the second.
  void needs(const std::string& first, const std::string& second);

 private:
  template <class T>
  static std::vector<std::string> wordsOf(const std::vector<std::pair<std::string, T>>& choices) {
    std::vector<std::string> words(choices.size());
    for (std::size_t i = 0; i < choices.size(); ++i) words[i] = choices[i].first;
    return words;
  }

  static std::size_t indexAmong(const std::vector<std::string>& words, const std::string& word);

  CLI::App& app_;
  CommonOptions& common_;
};

/// What a command line asks for: a subcommand to run, or else `help` to print.
struct Invocation {
  std::unique_ptr<CommonOptions> common;
  std::unique_ptr<Subcommand> subcommand;
  std::string help;
};

/// Throws on wrong use.
Invocation parseArguments(std::span<const SubcommandEntry> entries, const std::vector<std::string>& arguments);

}  // namespace kith::cli
