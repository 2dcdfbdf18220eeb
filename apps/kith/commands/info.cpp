#include <algorithm>

#include "io/haloes/halo_particles.hpp"
#include "options/halo_options.hpp"
#include "particles/input.hpp"
#include "reports/installation.hpp"
#include "reports/stored_results.hpp"

namespace kith::cli {
namespace {

void reportFiles(Session& session, const io::Description& file) {
  session.summary().set("format", io::nameOf(file.format));
  session.summary().set("code", io::nameOf(file.code));
  session.summary().set("files", file.files);
  session.report("Format      {}{}", io::nameOf(file.format),
                 file.code == io::Code::unknown ? "" : fmt::format(", written by {}", io::nameOf(file.code)));
  session.report("Files       {}{}", file.files.front(),
                 file.files.size() > 1 ? fmt::format(" and {} more", file.files.size() - 1) : "");
}

void reportParticles(Session& session, const Input& input) {
  const io::Description& file = input.description();
  const std::vector<double> box = input.boxLengths();
  Summary& summary = session.summary();
  summary.set("points", input.total());
  summary.set("dimensions", input.dimensions());
  summary.set("precision", nameOf(input.precision()));
  summary.set("box", box);
  summary.set("counts", file.counts);
  summary.set("mass_table", file.mass_table);

  session.report("Points      {} in {}, {}", input.total(), counted(input.dimensions(), "dimension"),
                 nameOf(input.precision()));
  for (const int type : input.isSnapshot() ? input.types() : std::vector<int>{}) {
    const double mass = type < std::ssize(file.mass_table) ? file.mass_table[type] : 0;
    session.report("  type {:<4} {}{}", type, file.total({type}),
                   mass > 0 ? fmt::format(", each of mass {:.7g}", mass) : "");
  }
  std::vector<std::string> axes(box.size());
  for (std::size_t axis = 0; axis < box.size(); ++axis)
    axes[axis] = box[axis] > 0 ? fmt::format("{}", box[axis]) : "open";
  if (file.used_axes < input.dimensions()) session.report("Run in      {}", counted(file.used_axes, "dimension"));
  session.report("Box         {}", input.box() == Box::open() ? "open" : joined(axes, " x "));
}

void reportSimulation(Session& session, const io::Simulation& run) {
  Summary& summary = session.summary();
  summary.set("time", run.time);
  summary.set("comoving", run.comoving);
  summary.set("scale_factor", run.scale_factor);
  summary.set("redshift", run.redshift);
  session.report(
      "Time        {:.7g}{}", run.time,
      run.comoving ? fmt::format(", scale factor {:.7g}, redshift {:.7g}", run.scale_factor, run.redshift) : "");

  const io::Cosmology& cosmology = run.cosmology;
  summary.set("cosmology/omega_matter", cosmology.omega_matter);
  summary.set("cosmology/omega_baryon", cosmology.omega_baryon);
  summary.set("cosmology/omega_lambda", cosmology.omega_lambda);
  summary.set("cosmology/hubble", cosmology.hubble);
  summary.set("cosmology/omega_neutrino", cosmology.omega_neutrino);
  summary.set("cosmology/omega_radiation", cosmology.omega_radiation);
  summary.set("cosmology/w0", cosmology.w0);
  summary.set("cosmology/wa", cosmology.wa);
  const auto ifGiven = [](const char* name, double value) {
    return value == 0 ? "" : fmt::format(", {} {:.7g}", name, value);
  };
  std::string line = fmt::format("Omega_m {:.7g}{}, Omega_Lambda {:.7g}{}", cosmology.omega_matter,
                                 ifGiven("Omega_b", cosmology.omega_baryon), cosmology.omega_lambda,
                                 cosmology.flat_assumed ? " (assumed: flat)" : "");
  line += ifGiven("h", cosmology.hubble) + ifGiven("Omega_nu", cosmology.omega_neutrino) +
          ifGiven("Omega_r", cosmology.omega_radiation);
  if (cosmology.w0 != -1 || cosmology.wa != 0)
    line += fmt::format(", w0 {:.7g}, wa {:.7g}", cosmology.w0, cosmology.wa);
  session.report("Cosmology   {}", cosmology.omega_matter == 0 ? "none given" : line);

  const io::Units& units = run.units;
  summary.set("units/length_cm", units.length_cm);
  summary.set("units/mass_g", units.mass_g);
  summary.set("units/velocity_cm_per_s", units.velocity_cm_per_s);
  summary.set("units/per_h", units.per_h);
  summary.set("units/stored", units.stored);
  const bool storesOne = units.length_origin != io::Origin::assumed || units.mass_origin != io::Origin::assumed;
  if (!run.hasUnits()) return session.report("Units       none given");
  session.report("Units       {}, {}, {:.7g} km/s{}", run.lengthUnit(), run.massUnit(), units.velocity_cm_per_s / 1e5,
                 units.stored ? ""
                 : storesOne  ? " (partly assumed)"
                              : " (assumed: the file stores none)");
}

void reportFields(Session& session, const Input& input) {
  std::size_t index = 0;
  for (const io::FieldInfo& field : input.description().fields) {
    std::vector<std::int64_t> types;
    for (int type = 0; type < io::kMaxTypes; ++type) {
      if (((field.types >> type) & 1U) != 0) types.push_back(type);
    }
    const std::string key = fmt::format("fields/{}/", index);
    session.summary().set(key + "name", field.name);
    session.summary().set(key + "width", field.width);
    session.summary().set(key + "type", nameOf(field.type));
    session.summary().set(key + "particle_types", types);
    session.report("{:<12}{:<28} {} x {}{}", index++ == 0 ? "Fields" : "", field.name, field.width, nameOf(field.type),
                   input.isSnapshot() ? "  of type " + joined(types) : "");
  }
}

class Info final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.input(Need::optional);
    declareOverrides(options, overrides_);
  }

  void validate(const CommonOptions&) const override { overrides_.applyTo({}); }

  std::vector<IdleOption> idleOptions(const CommonOptions& common) const override {
    if (!common.input.empty()) return {};
    std::vector<IdleOption> idle{{"--types"}, {"--box"}, {"--precision"}};
    for (const std::string& name : common.given) {
      const bool applies = name == "--device" || name == "--json" || name == "--quiet";
      if (!applies && std::ranges::count(idle, name, &IdleOption::name) == 0) idle.push_back({name});
    }
    return idle;
  }

  void run(Session& session) override {
    if (session.options().input.empty()) {
      reportBuild(session);
      return reportRanks(session, session.phase("start", [&] { return session.context().transport(); }));
    }
    session.summary().set("device", "cpu");
    if (reportResults(session, session.options().input)) return;
    const Input input(session, Measures::distances);
    const bool haloes = io::holdsHaloes(input.description().format);
    const io::Simulation simulation = io::scalesOf(input, {}, overrides_).simulation();
    reportFiles(session, input.description());
    if (haloes) reportCatalogue(session, {session.world(), input.description().files.front()});
    reportParticles(session, input);
    if (input.isSnapshot() || haloes) reportSimulation(session, simulation);
    reportFields(session, input);
  }

 private:
  io::SimulationOverrides overrides_;
};

}  // namespace

std::unique_ptr<Subcommand> makeInfo() { return std::make_unique<Info>(); }

}  // namespace kith::cli
