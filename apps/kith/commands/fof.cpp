#include <algorithm>
#include <filesystem>

#include "io/catalogue/catalogue_file.hpp"
#include "io/output/output_path.hpp"
#include "io/plot/group_plot.hpp"
#include "particles/fof_particles.hpp"
#include "reports/footprint.hpp"

namespace kith::cli {
namespace {

constexpr std::int64_t kGroupsShown = 5;

/// The field with each particle's scale factor, if there is one, as Gadget-4, SWIFT or a table names it.
std::vector<std::string> scaleFactorField(const io::Description& file, const std::vector<int>& types) {
  for (const char* name : {"Ascale", "ExpansionFactors", "scale_factor"}) {
    if (file.has(name, types)) return {name};
  }
  return {};
}

void reportGroups(Session& session, const Catalogue& catalogue, const io::Simulation& simulation) {
  const Array shown = io::largestGroups(session.world(), catalogue, kGroupsShown,
                                        {catalogue.sizes, catalogue.masses, catalogue.centres});
  const auto values = shown.as<const double>();
  session.summary().set("groups", catalogue.total_groups);
  session.summary().set("members", catalogue.total_members);
  session.summary().set("largest", static_cast<std::int64_t>(values.empty() ? 0 : values.front()));
  session.say("Found {} with {} among {}", counted(catalogue.total_groups, "group"),
              counted(catalogue.total_members, "member"), session.describeRun());
  if (values.empty()) return;
  session.say("group {:>11} {:>20}  {}", "members", io::withUnit("mass", simulation.massUnit()),
              io::withUnit("centre", simulation.lengthUnit()));
  for (std::int64_t group = 0; group < shown.rows(); ++group) {
    const auto row = values.subspan(group * shown.columns(), shown.columns());
    std::string centre;
    for (const double coordinate : row.subspan(2)) centre += fmt::format(" {:.6g}", coordinate);
    session.say("{:5} {:11.0f} {:20.6g} {}", group, row[0], row[1], centre);
  }
}

class Fof final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.input();
    options.nonNegative("-b", linkFactor_, "The link length in mean spacings (default: 0.2)");
    options.nonNegative("--link-length", linkLength_, "The link length in the file's units");
    options.exclusive("-b", "--link-length");
    options.count("--min-members", "N", search_.min_members, "List groups of this size and up (default: 20)");
    options.types("--attach", attachTypes_, "Types that join the group of their nearest linking particle");
    options.choice("--attach-rule", search_.attach_rule, {{"gadget", AttachRule::gadget}, {"swift", AttachRule::swift}},
                   "Within 8 links and counting toward the minimum (default), or within 1 and not");
    options.custom(
        "--overdensity", "LIST", [this](const std::string& text) { readOverdensities(text); },
        "Masses and radii at these densities, such as 200c,200m,500c,vir");
    options.value("--observer", "X,Y,Z", search_.observer,
                  "Give radial velocities and scale factors as seen from here");
    options.output("An HDF5 file, a folder DIR/ for yt and illustris_python, or a .csv table");
    options.flag("--no-members", noMembers_, "Leave out the member list and each particle's group");
    options.flag("--no-densest", noDensest_, "Leave out each group's densest particle, which takes a neighbour search");
    options.value("--plot", "FILE", plotName_, "Draw the projected density and the mass function as a PNG");
    fields_.declare(options);
    declareOverrides(options, overrides_);
    options.dryRun();
    options.needs("--attach-rule", "--attach");
  }

  std::vector<IdleOption> idleOptions(const CommonOptions& common) const override {
    std::vector<IdleOption> idle;
    if (common.output.empty()) idle.push_back({"--velocities"});
    if (!common.given.contains("--overdensity")) idle.push_back({"--potentials"});
    if (linkLength_) idle.push_back({"--omega-baryon"});
    return idle;
  }

  void validate(const CommonOptions& common) const override {
    const std::vector<int> linking = common.types.empty() ? std::vector{io::kDarkMatter} : common.types;
    for (const int type : attachTypes_) {
      require(!std::ranges::binary_search(linking, type), "type {} links, so it cannot also be in --attach", type);
    }
    overrides_.applyTo({});
    if (io::CatalogueFile::namesTable(common.output)) {
      require(!common.shards, "--shards needs an HDF5 output, not .csv");
    } else {
      requireHdf5Output(common);
    }
    require(!namesOneFile(plotName_, common.output), "--plot and -o name the same file");
    const std::string plotSuffix = io::suffixOf(plotName_);
    require(plotSuffix.empty() || plotSuffix == ".png", "--plot draws a PNG, not {}; end its name in .png", plotSuffix);
  }

  void run(Session& session) override {
    const Input input(session, Measures::volumes, {io::kDarkMatter});
    const io::Description& file = input.description();
    require(search_.observer.empty() || std::ssize(search_.observer) == input.dimensions(),
            "--observer has {}, but the points have {}", counted(std::ssize(search_.observer), "coordinate"),
            counted(input.dimensions(), "dimension"));
    chooseTypes(session, input);
    std::optional<io::CatalogueFile> output;
    if (!session.options().output.empty()) {
      output.emplace(session.world(), session.options().output, file,
                     [&](const std::string& path) { return input.createOutput(path); });
    }
    std::optional<io::StagedFile> plot;
    if (!plotName_.empty()) plot.emplace(session.world(), plotName_, file.files);
    search_.members = output && output->holdsMembers() && !noMembers_;
    search_.densest = output && !noDensest_;
    Footprint footprint = footprintOf(input);
    if (output) footprint.disk = diskUseOf(input, output->freeBytes());
    if (!shouldRun(session, input, footprint)) return;
    session.expectWork(cpuSecondsFor(input));

    io::Scales scales = scalesOf(session, input, fields_, overrides_);
    for (const io::Overdensity& overdensity : overdensities_)
      search_.overdensities.push_back(scales.threshold(overdensity));
    ParticleArrays linking = readMembers(input, scales, output.has_value());
    const TypeSplit split(linking.types, input.types());
    const ParticleArrays attached = split.attached(linking);
    linking = split.linking(linking);
    chooseLinkLength(session, scales, linking.positions);
    const Catalogue catalogue = findGroups(session, input, linking, attached);
    reportGroups(session, catalogue, scales.simulation());

    session.phase("write", [&] {
      if (plot) {
        const io::PlotLabels labels{
            fmt::format("{}: {} at link length {:.6g}", std::filesystem::path(input.name()).filename().string(),
                        counted(catalogue.total_groups, "group"), search_.link_length),
            scales.simulation().lengthUnit(), scales.simulation().massUnit()};
        plot->append(io::plotGroups(session.world(), linking.positions, input.box(), catalogue, labels));
      }
      if (output) {
        if (!io::CatalogueFile::namesTable(output->path())) noteNegativeIds(session, catalogue.member_ids);
        const std::vector<std::string> notices =
            output->write({io::groupTable(catalogue, scales.simulation(), overdensities_), catalogue.member_ids,
                           split.join(catalogue.group_indices, catalogue.attached_group_indices), scales.simulation(),
                           parameters(session)});
        for (const std::string& notice : notices) session.notice(notice);
        output->commit();
      }
      if (plot) plot->commit();
    });
    if (output) session.reportFile("output", output->path());
    if (plot) session.reportFile("plot", plotName_);
  }

 private:
  void readOverdensities(const std::string& text) {
    for (const std::string& word : split(text, ',')) {
      const std::optional<io::Overdensity> overdensity = io::Overdensity::parse(word);
      require(overdensity.has_value(), "'{}' is not an overdensity such as 200c, 200m or vir", word);
      if (std::ranges::count(overdensities_, *overdensity) == 0) overdensities_.push_back(*overdensity);
    }
  }

  void chooseTypes(Session& session, const Input& input) {
    const io::Description& file = input.description();
    const bool askedToAttach = !attachTypes_.empty();
    std::erase_if(attachTypes_, [&](int type) { return file.total({type}) == 0; });
    if (askedToAttach && attachTypes_.empty())
      session.inputNotice("the input has no particles of the types in --attach");
    std::ranges::merge(input.types(), attachTypes_, std::back_inserter(memberTypes_));
    if (input.isSnapshot() && fields_.masses.empty() &&
        !file.has(io::kMasses, overdensities_.empty() ? memberTypes_ : std::vector<int>{})) {
      session.inputNotice("some particles have no mass, so masses are taken as 1; see --mass");
    }
    for (int type = 0; type < std::ssize(file.counts); ++type) {
      if (file.counts[type] == 0) continue;
      if (std::ranges::binary_search(memberTypes_, type)) {
        search_.type_count = std::max(search_.type_count, type + 1);
      } else if (!overdensities_.empty()) {
        backgroundTypes_.push_back(type);
      }
    }
  }

  /// Assumes that half of the particles are in groups of the smallest listed size, or all if one is enough.
  double groupsAmong(double particles) const {
    return search_.min_members > 1 ? particles / 2 / static_cast<double>(search_.min_members) : particles;
  }

  /// Estimates the memory, which does not depend on the shape of the box.
  Footprint footprintOf(const Input& input) const {
    const auto members = static_cast<double>(input.description().total(memberTypes_));
    const std::int64_t background = backgroundTypes_.empty() ? 0 : input.description().total(backgroundTypes_);
    const double others = members - static_cast<double>(input.total() - background);
    const double axes = input.dimensions();
    const auto spheres = static_cast<double>(overdensities_.size());
    const double byType = input.isSnapshot() ? 16.0 * search_.type_count : 0;
    const double groups = groupsAmong(members);
    const double memberBytes = search_.densest || spheres > 0 ? 32 + 16 * axes : 40 + 8 * axes;
    return {.inputs = members * 40 + others * 64,
            .work = members * memberBytes + groups * (96 + 48 * axes + byType + 96 * spheres),
            .results = (search_.members ? members * 20 : 0) + groups * (64 + 16 * axes + byType + 16 * spheres)};
  }

  /// Assumes that half of the particles are in groups. A sphere costs about as much for each of them as a density does.
  double cpuSecondsFor(const Input& input) const {
    const std::int64_t members = input.description().total(memberTypes_);
    const auto searches = static_cast<double>(overdensities_.size() + (search_.densest ? 1 : 0));
    return cpu_seconds::toBuild(input.total()) + cpu_seconds::toLink(members) +
           cpu_seconds::toFindNeighbours(members - input.total(), 1) +
           searches * cpu_seconds::toFindNeighbours(members / 2, DensityOptions().k);
  }

  /// Every particle has a group index. The rest assumes that half of them are in groups.
  DiskUse diskUseOf(const Input& input, double free) const {
    constexpr double kGroupBytes = 256;
    const auto particles = static_cast<double>(input.description().total(memberTypes_));
    const double indices = search_.members ? particles * sizeof(std::int64_t) : 0;
    return {free, indices, indices / 2 + groupsAmong(particles) * kGroupBytes};
  }

  ParticleArrays readMembers(const Input& input, io::Scales& scales, bool withVelocities) const {
    const bool lightCone = !search_.observer.empty();
    io::ReadOptions wanted{.types = memberTypes_, .velocities = withVelocities, .ids = true, .particle_types = true};
    wanted.potentials = !overdensities_.empty();
    if (lightCone) wanted.extras = scaleFactorField(input.description(), memberTypes_);
    ParticleArrays members = readParticles(input, fields_, wanted);
    if (lightCone && !members.scale_factors) {
      members.scale_factors = scales.scaleFactors(members.positions, search_.observer);
    }
    return members;
  }

  void chooseLinkLength(Session& session, io::Scales& scales, const Array& positions) {
    if (!linkLength_) linkFactor_ = linkFactor_.value_or(io::kDefaultLinkFactor);
    search_.link_length = linkLength_ ? *linkLength_ : scales.linkLength(*linkFactor_, positions);
    session.inputNotices(scales.notices());
    const std::string unit = scales.simulation().lengthUnit();
    session.summary().set("link_length", search_.link_length);
    session.summary().set("min_members", search_.min_members);
    session.say("Link length {:.9g}{}{}", search_.link_length, unit.empty() ? "" : " " + unit,
                linkFactor_ ? fmt::format(" (b = {})", *linkFactor_) : "");
  }

  Catalogue findGroups(Session& session, const Input& input, const ParticleArrays& linking,
                       const ParticleArrays& attached) const {
    CatalogueOptions options = search_;
    options.fields = linking.view().fields;
    if (!attachTypes_.empty()) {
      options.attached = attached.view();
      session.summary().set("attachable_points", input.description().total(attachTypes_));
      session.summary().set("attach_types", std::vector<std::int64_t>(attachTypes_.begin(), attachTypes_.end()));
      session.say("Attaching {} of {}", counted(input.description().total(attachTypes_), "point"),
                  describeTypes(attachTypes_));
    }
    ParticleArrays background;
    if (!backgroundTypes_.empty()) {
      background = readParticles(input, fields_, {.types = backgroundTypes_});
      options.background = background.view();
    }
    const Tree tree = input.buildTree(linking.positions);
    const auto findCause = [&] {
      input.requireFinite(attached.positions, attachTypes_);
      input.requireFinite(background.positions, backgroundTypes_);
    };
    return session.phase("search", [&] { return tree.catalogue(options); }, findCause);
  }

  std::map<std::string, io::Attribute> parameters(const Session& session) const {
    std::map<std::string, io::Attribute> values = noticeParameters(session);
    values["link_length"] = search_.link_length;
    values["min_members"] = search_.min_members;
    if (linkFactor_) values["b"] = *linkFactor_;
    if (!attachTypes_.empty()) {
      values["attach"] = std::vector<std::int64_t>(attachTypes_.begin(), attachTypes_.end());
      values["attach_rule"] = search_.attach_rule == AttachRule::gadget ? "gadget" : "swift";
    }
    if (!search_.observer.empty()) values["observer"] = search_.observer;
    for (std::size_t i = 0; i < overdensities_.size(); ++i) {
      values["density_" + overdensities_[i].name()] = search_.overdensities[i];
    }
    for (const auto& [name, choice] : {std::pair{"mass", fields_.masses},
                                       {"velocities", fields_.velocities},
                                       {"ids", fields_.ids},
                                       {"potentials", fields_.potentials}}) {
      if (!choice.empty()) values[name] = choice;
    }
    return values;
  }

  CatalogueOptions search_;
  std::optional<double> linkFactor_;
  std::optional<double> linkLength_;
  std::vector<int> attachTypes_;
  std::vector<int> memberTypes_;      ///< The types that link or attach.
  std::vector<int> backgroundTypes_;  ///< The other types, if they count toward overdensities.
  std::vector<io::Overdensity> overdensities_;
  FieldChoices fields_;
  io::SimulationOverrides overrides_;
  std::string plotName_;
  bool noMembers_ = false;
  bool noDensest_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> makeFof() { return std::make_unique<Fof>(); }

}  // namespace kith::cli
