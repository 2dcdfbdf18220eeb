#include "options/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "io/output/output_path.hpp"
#include "io/snapshot/type_names.hpp"

namespace kith::cli {
namespace {

void parseBox(const std::string& text, std::vector<double>& lengths) {
  parse(text == "none" ? "0" : text, lengths);
  require(
      lengths.size() != 9,
      "give the lengths of the three sides, not a 3 x 3 matrix; Kith has only boxes whose sides lie along the axes");
  require(lengths.size() <= max_dimensions, "a box has at most {} lengths", max_dimensions);
  for (const double length : lengths) require(length >= 0, "the length {} is negative; 0 is an open axis", length);
}

void declareCommon(Options& options, CommonOptions& common) {
  options.choice("--device", common.device,
                 {{"auto", Backend::automatic}, {"cpu", Backend::cpu}, {"gpu", Backend::gpu}},
                 "Where to search (default: the GPU, if there is one and the job repays it)");
  options.flag("--json", common.json, "Print one JSON object in place of the summary");
  options.flag("-q,--quiet", common.quiet, "Print no progress, notices or summary");
}

}  // namespace

void Options::input(Need need) {
  value("INPUT", "", common_.input,
        "A snapshot (any piece, their stem or folder), a table, FILE:/dataset, or a catalogue of haloes", need);
  value("--columns", "LIST", common_.columns,
        "A table's coordinate columns or a snapshot's axes, by name or by number from 1");
  if (need == Need::optional) needs("--columns", "INPUT");
  particles("the file's, else open", "the file's");
}

void Options::particles(const std::string& defaultBox, const std::string& defaultPrecision) {
  types("--types", common_.types, "Particle types to take: numbers, or gas, dm, stars, bh and neutrinos");
  custom(
      "--box", "L|Lx,Ly,Lz|none", [&box = common_.box](const std::string& text) { parseBox(text, box); },
      fmt::format("Periodic lengths; 0 is an open axis (default: {})", defaultBox));
  choice("--precision", common_.precision,
         {{"auto", io::Precision::automatic}, {"single", io::Precision::float32}, {"double", io::Precision::float64}},
         fmt::format("Of coordinates and distances (default: {})", defaultPrecision));
}

void Options::output(const std::string& help, Need need) {
  value("-o,--output", "OUT", common_.output, help, need);
  flag("--shards", common_.shards, "Write a piece for each rank, behind one virtual HDF5 file");
  flag("--no-sync", common_.no_sync, "End without waiting for the output to reach the disk");
  if (need == Need::required) return;
  needs("--shards", "--output");
  needs("--no-sync", "--output");
}

void Options::dryRun() { flag("--dry-run", common_.dry_run, "Only estimate the memory and the ranks needed"); }

void Options::flag(const std::string& names, bool& target, const std::string& help) {
  const auto set = [&target, name = split(names, ',').back(), &given = common_.given] {
    given.insert(name);
    target = true;
  };
  app_.add_flag_callback(names, set, help);
}

void Options::custom(const std::string& names, const std::string& placeholder, const Reader& read,
                     const std::string& help, Need need) {
  const std::vector<std::string> all = split(names, ',');
  const std::string name = all.front().starts_with("--") ? all.front() : all.back();  // the first long one
  const auto take = [read, name, key = all.back(), &given = common_.given](const CLI::results_t& texts) {
    given.insert(key);
    try {
      read(texts.front());
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", name, error.what());
    }
    return true;
  };
  app_.add_option(names, CLI::callback_t(take), help)->type_name(placeholder)->required(need == Need::required);
}

void Options::words(const std::string& name, std::vector<std::string>& target, const std::string& help) {
  app_.add_option(name, target, help)->type_name("")->required();
}

void Options::count(const std::string& names, const std::string& placeholder, std::int64_t& target,
                    const std::string& help, Need need) {
  const auto read = [&target](const std::string& text) {
    parse(text, target);
    require(target >= 1, "must be at least 1, not {}", target);
  };
  custom(names, placeholder, read, help, need);
}

void Options::nonNegative(const std::string& names, std::optional<double>& target, const std::string& help) {
  const auto read = [&target](const std::string& text) {
    parse(text, target);
    require(*target >= 0, "must not be negative, but is {}", text);
  };
  custom(names, "X", read, help);
}

void Options::types(const std::string& names, std::vector<int>& target, const std::string& help) {
  const auto read = [&target](const std::string& text) {
    target.clear();
    for (const std::string& word : split(text, ',')) target.push_back(io::particleTypeOf(word));
    std::ranges::sort(target);
    target.erase(std::unique(target.begin(), target.end()), target.end());
  };
  custom(names, "LIST", read, help);
}

void Options::exclusive(const std::string& first, const std::string& second) {
  app_.get_option(first)->excludes(app_.get_option(second));
}

void Options::needs(const std::string& first, const std::string& second) {
  app_.get_option(first)->needs(app_.get_option(second));
}

std::size_t Options::indexAmong(const std::vector<std::string>& words, const std::string& word) {
  const auto dashed = [](char letter) { return letter == '_' ? '-' : letter; };
  const auto found = std::ranges::find_if(
      words, [&](const std::string& known) { return std::ranges::equal(known, word, {}, dashed, dashed); });
  require(found != words.end(), "'{}' is not one of {}", word, joined(words));
  return found - words.begin();
}

void requireHdf5Output(const CommonOptions& common) {
  require(!io::namesOtherFormat(common.output) || !namesOneFile(common.input, common.output),
          "the output {} is also an input; choose another name", common.output);
  io::requireHdf5Name(common.output);
}

void requireHdf5OrTable(const CommonOptions& common) {
  if (!io::namesTextTable(common.output)) return requireHdf5Output(common);
  require(!common.shards, "--shards needs an HDF5 output, not {}", io::suffixOf(common.output));
}

void requirePlotName(const std::string& plot, const CommonOptions& common) {
  require(!namesOneFile(plot, common.output), "--plot and -o name the same file");
  const std::string suffix = io::suffixOf(plot);
  require(suffix.empty() || suffix == ".png", "--plot draws a PNG, not {}; end its name in .png", suffix);
}

Invocation parseArguments(std::span<const SubcommandEntry> entries, const std::vector<std::string>& arguments) {
  CLI::App app("Exact nearest neighbours and friends-of-friends groups of particles, on CPUs and GPUs.", "kith");
  app.set_version_flag("--version", "kith " KITH_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(36);
  app.get_formatter()->label("REQUIRED", "(required)");
  app.footer("The same line runs alone, under mpirun and under srun. 'kith SUBCOMMAND --help' lists the options.");

  Invocation invocation{std::make_unique<CommonOptions>()};
  std::vector<std::string> names;
  for (const SubcommandEntry& entry : entries) {
    names.emplace_back(entry.name);
    CLI::App& subcommand = *app.add_subcommand(entry.name, entry.purpose)->footer("");
    if (arguments.empty() || arguments.front() != entry.name) continue;
    invocation.common->command = entry.name;
    invocation.subcommand = entry.make();
    Options options(subcommand, *invocation.common);
    invocation.subcommand->declare(options);
    declareCommon(options, *invocation.common);
  }

  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForVersion& version) {
    return {.help = std::string(version.what()) + "\n"};
  } catch (const CLI::CallForHelp&) {
    return {.help = app.help()};
  } catch (const CLI::ParseError& error) {
    require(!invocation.subcommand, "{}; see 'kith {} --help'", error.what(), invocation.common->command);
  }
  require(invocation.subcommand != nullptr, "{}start with one of {}; see 'kith --help'",
          arguments.empty() ? "" : fmt::format("'{}' is not a subcommand: ", arguments.front()), joined(names));
  invocation.subcommand->validate(*invocation.common);
  return invocation;
}

}  // namespace kith::cli
