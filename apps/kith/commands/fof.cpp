#include "io/catalogue/catalogue_file.hpp"
#include "io/haloes/halo_search.hpp"
#include "options/halo_options.hpp"
#include "reports/halo_costs.hpp"
#include "reports/halo_summary.hpp"

namespace kith::cli {
namespace {

/// `kith fof` and `kith dbscan`, which differ only in how particles link.
class FindGroups final : public Subcommand {
 public:
  explicit FindGroups(void (*declareLinking)(Options&, io::HaloSettings&)) : declareLinking_(declareLinking) {}

  void declare(Options& options) override {
    options.input();
    declareLinking_(options, settings_);
    declareSearch(options, settings_);
    options.output("An HDF5 file, a folder DIR/ for yt, pynbody and illustris_python, or a .csv, .tsv or .txt table");
    options.flag("--sorted-snapshot", sortedSnapshot_, "Also write the snapshot in the order of the catalogue");
    options.flag("--no-members", noMembers_, "Leave out the member list and each particle's group");
    options.flag("--no-densest", noDensest_, "Leave out each group's densest particle, which takes a neighbour search");
    options.value("--plot", "FILE", plotName_, "Draw the density, the mass function and any subhaloes as a PNG");
    declareFields(options, settings_.fields);
    declareOverrides(options, settings_.overrides);
    options.dryRun();
  }

  std::vector<IdleOption> idleOptions(const CommonOptions& common) const override {
    const bool spins = settings_.wants(io::Property::spin);
    std::vector<IdleOption> idle;
    if (common.output.empty() && !common.dry_run) idle = idleWithoutOutput();
    if (io::namesTextTable(common.output)) idle.push_back({"--no-members"});
    if (!settings_.usesPotentials()) idle.push_back({"--potentials"});
    if (settings_.link_length) idle.push_back({"--omega-baryon"});
    if (!settings_.subhaloes) {
      for (const char* name : {"--softening", "--density-neighbours", "--link-neighbours"}) {
        idle.push_back(IdleOption::without("--subhaloes", name));
      }
    }
    if (!settings_.subhaloes && !spins && !settings_.wants(io::Property::vmax)) {
      idle.push_back({"--gravitational-constant"});
    }
    return idle;
  }

  void validate(const CommonOptions& common) const override {
    require(!settings_.min_samples || settings_.link_length || settings_.b, "--eps or -b is required");
    settings_.check(common.types.empty() ? std::vector{io::kDarkMatter} : common.types);
    requireHdf5OrTable(common);
    require(!sortedSnapshot_ || !common.output.empty(), "--sorted-snapshot needs -o, beside which it is written");
    requirePlotName(plotName_, common);
  }

  void run(Session& session) override {
    const Input input(session, Measures::volumes, {io::kDarkMatter});
    const std::unique_ptr<io::CatalogueFile> output = openOutput(session, input.description());
    std::optional<io::StagedFile> plot;
    if (!plotName_.empty()) plot.emplace(session.world(), plotName_, input.description().files);

    settings_.velocities = output != nullptr;
    settings_.densest = output && !noDensest_;
    settings_.members = output && output->holdsMembers();
    settings_.member_rows = sortedSnapshot_;
    io::HaloSearch search(input, settings_);
    if (!shouldRun(session, input, footprintOf(input, search, output.get()))) return;
    session.expectWork(cpuSecondsFor(input, search));

    session.phase("read", [&] { search.read(); });
    reportSearch(session, input, search);
    const Catalogue catalogue = find(session, input, search);
    reportHaloes(session, catalogue, search.simulation());

    session.phase("write", [&] {
      if (plot) plot->append(search.plot(catalogue));
      if (output) {
        for (const std::string& notice : output->write(search.contents(catalogue))) session.notice(notice);
        output->commit();
      }
      if (plot) plot->commit();
    });
    if (output) {
      for (const auto& [kind, path] : output->paths()) session.reportFile(kind, path);
    }
    if (plot) session.reportFile("plot", plotName_);
  }

 private:
  /// The summary and the plot show only the sizes, masses and positions of the haloes.
  std::vector<IdleOption> idleWithoutOutput() const {
    std::vector<std::string> names{"--overdensity", "--observer",   "--properties", "--profile-radii",
                                   "--apertures",   "--no-members", "--no-densest"};
    if (settings_.usesPotentials()) names.emplace_back("--potentials");
    if (!settings_.subhaloes) {
      names.insert(names.end(), {"--velocities", "--omega-lambda", "--unit-velocity"});
      if (settings_.wants(io::Property::spin) || settings_.wants(io::Property::vmax)) {
        names.emplace_back("--gravitational-constant");
      }
    }
    std::vector<IdleOption> idle{{"--ids", "--ids has no effect without -o, except to break ties"}};
    for (const std::string& name : names) idle.push_back(IdleOption::withoutOutput(name));
    return idle;
  }

  std::unique_ptr<io::CatalogueFile> openOutput(Session& session, const io::Description& input) const {
    const CommonOptions& common = session.options();
    if (common.output.empty()) return nullptr;
    const io::CatalogueFileOptions options{.snapshot = &input,
                                           .number = input.number.value_or(0),
                                           .subhaloes = settings_.subhaloes,
                                           .members = !noMembers_,
                                           .sorted_snapshot = sortedSnapshot_,
                                           .shards = common.shards,
                                           .sync = common.sync()};
    return std::make_unique<io::CatalogueFile>(session.world(), common.output, options);
  }

  /// The tree goes before anything is written.
  static Catalogue find(Session& session, const Input& input, const io::HaloSearch& search) {
    const Tree tree = input.buildTree(search.positions());
    return session.phase(
        "search", [&] { return tree.catalogue(search.options()); }, [&] { search.requireValidParticles(); });
  }

  void (*declareLinking_)(Options&, io::HaloSettings&);
  io::HaloSettings settings_;
  std::string plotName_;
  bool sortedSnapshot_ = false;
  bool noMembers_ = false;
  bool noDensest_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> makeFof() { return std::make_unique<FindGroups>(declareLinks); }
std::unique_ptr<Subcommand> makeDbscan() { return std::make_unique<FindGroups>(declareDbscan); }

}  // namespace kith::cli
