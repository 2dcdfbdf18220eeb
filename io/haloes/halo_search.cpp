#include "io/haloes/halo_search.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "io/plot/group_plot.hpp"
#include "support/words.hpp"

namespace kith::io {
namespace {

constexpr std::array kDefaultAperturesInKpc{10.0, 30.0, 50.0, 100.0};

/// Eight to a decade, from 0.01 to a little under 2.
std::vector<double> defaultProfileRadii() {
  std::vector<double> radii;
  for (int step = -16; step <= 2; ++step) radii.push_back(std::pow(10, step / 8.0));
  return radii;
}

/// The field with each particle's scale factor, if there is one, as Gadget-4, SWIFT or a table names it.
std::vector<std::string> scaleFactorField(const Description& file, const std::vector<int>& types) {
  for (const char* name : {"Ascale", "ExpansionFactors", "scale_factor"}) {
    if (file.has(name, types)) return {name};
  }
  return {};
}

}  // namespace

HaloSearch::HaloSearch(const Input& input, HaloSettings settings) : input_(input), settings_(std::move(settings)) {
  settings_.check(input.types());
  const bool namesTable = input.name().ends_with(":/Group") || input.name().ends_with(":/Subhalo");
  require(!holdsHaloes(input.description().format) || namesTable,
          "{0} is a catalogue, and no snapshot; to find groups of its groups, name it as {0}:/Group", input.name());
  require(settings_.observer.empty() || std::ssize(settings_.observer) == input.dimensions(),
          "--observer has {}, but the points have {}", counted(std::ssize(settings_.observer), "coordinate"),
          counted(input.dimensions(), "dimension"));
  if (!settings_.link_length) settings_.b = settings_.b.value_or(kDefaultLinkFactor);
  const bool hasCosmology = settings_.overrides.applyTo(input.description()).cosmology.omega_matter > 0;
  const bool needsSphere = settings_.wants(Property::concentration) || settings_.wants(Property::profiles) ||
                           (settings_.wants(Property::spin) && hasCosmology);
  if (needsSphere && settings_.overdensities.empty()) {
    require(hasCosmology,
            "concentrations and profiles need a sphere, and {} has no cosmology for the usual 200c; give "
            "--omega-matter, or --overdensity 200m for the mean density of a box, or other --properties",
            input.name());
    settings_.overdensities.emplace_back();
  }

  options_.min_members = settings_.min_members;
  options_.min_samples = settings_.min_samples.value_or(1);
  options_.attach_rule = settings_.attach_rule.value_or(AttachRule::gadget);
  options_.observer = settings_.observer;
  options_.densest = settings_.densest;
  options_.members = settings_.members || settings_.member_rows;
  options_.member_indices = settings_.member_rows;
  options_.subhaloes = settings_.subhaloes;
  options_.spin = settings_.wants(Property::spin);
  options_.shape = settings_.wants(Property::shape);
  options_.vmax = settings_.wants(Property::vmax);
  options_.concentration = settings_.wants(Property::concentration);
  chooseTypes();

  if (!settings_.subhaloes && !settings_.wantsProperties()) return;
  requireKinematics();
  run_ = readRunParameters(input.world(), input.description());
  if (settings_.subhaloes) prepareSubhaloes();
}

void HaloSearch::prepareSubhaloes() {
  binding_.emplace(input_, memberTypes_, settings_.softening, run_);
  const auto choose = [&](std::int64_t& count, std::optional<std::int64_t> given, double ofRun, const char* option) {
    const bool usable = ofRun >= 2 && ofRun <= INT32_MAX;
    if (given) {
      count = *given;
    } else if (usable && std::llround(ofRun) != count) {
      count = std::llround(ofRun);
      input_.note(fmt::format("{} is {}, as in the run's own SUBFIND", option, count));
    }
  };
  choose(options_.density_neighbours, settings_.density_neighbours, run_.density_neighbours, "--density-neighbours");
  choose(options_.link_neighbours, settings_.link_neighbours, run_.link_neighbours, "--link-neighbours");

  // Types 2, 3 and 5 are often the coarse particles of a zoom, which are rightly left out.
  for (const int type : {kGas, kStars}) {
    if (input_.description().total({type}) == 0 || std::ranges::binary_search(memberTypes_, type)) continue;
    input_.note(fmt::format("the {} (type {}) will be in no subhalo, and add nothing to their gravity; see --attach",
                            type == kGas ? "gas" : "stars", type));
  }
}

void HaloSearch::chooseTypes() {
  const Description& file = input_.description();
  const bool askedToAttach = !settings_.attach.empty();
  std::erase_if(settings_.attach, [&](int type) { return file.total({type}) == 0; });
  if (askedToAttach && settings_.attach.empty()) input_.note("the input has no particles of the types in --attach");
  if (file.code == Code::swift && !settings_.attach.empty() && !settings_.attach_rule) {
    input_.note(
        "particles attach from up to 8 link lengths away, as in Gadget, but SWIFT's own finder reaches only 1; for "
        "its groups, give --attach-rule swift");
  }
  std::ranges::merge(input_.types(), settings_.attach, std::back_inserter(memberTypes_));

  const bool spheres = !settings_.overdensities.empty();
  if (input_.isSnapshot() && settings_.fields.masses.empty() &&
      !file.has(kMasses, spheres ? std::vector<int>{} : memberTypes_)) {
    input_.note("some particles have no mass, so masses are taken as 1; see --mass");
  }
  for (const int type : file.presentTypes()) {
    const bool member = std::ranges::binary_search(memberTypes_, type);
    // The readers of a sorted snapshot look up every type that it has.
    if (member || settings_.member_rows) options_.type_count = std::max(options_.type_count, type + 1);
    if (!member && spheres) backgroundTypes_.push_back(type);
  }
}

std::int64_t HaloSearch::backgroundCount() const {
  return backgroundTypes_.empty() ? 0 : input_.description().total(backgroundTypes_);
}

void HaloSearch::requireKinematics() const {
  require(input_.dimensions() == 3, "{} need points in 3 dimensions, but {} has {}",
          settings_.subhaloes ? "subhaloes" : "--properties", input_.name(), input_.dimensions());
  if (!(options_.subhaloes || options_.spin) || !settings_.fields.velocities.empty()) return;
  for (const int type : memberTypes_) {
    require(input_.description().has(kVelocities, {type}),
            "{} need velocities, and {} has none{}; name their field with --velocities, or take an input that has them",
            options_.subhaloes ? "subhaloes" : "spins", input_.name(),
            input_.isSnapshot() ? fmt::format(" for type {}", type) : "");
  }
}

void HaloSearch::read() {
  Scales scales = scalesOf(input_, settings_.fields, settings_.overrides);
  simulation_ = scales.simulation();
  for (const Overdensity& each : settings_.overdensities) options_.overdensities.push_back(scales.threshold(each));
  choosePhysics(scales);
  chooseRadii();

  linking_ = readMembers(scales);
  split_ = TypeSplit(linking_.types, input_.types());
  attached_ = split_.attached(linking_);
  linking_ = split_.linking(linking_);
  options_.link_length = settings_.b ? scales.linkLength(*settings_.b, positions()) : settings_.link_length.value_or(0);
  input_.note(scales.notices());

  options_.fields = linking_.view().fields;
  if (!settings_.attach.empty()) options_.attached = attached_.view();
  if (!backgroundTypes_.empty()) {
    background_ = readParticles(input_, settings_.fields, {.types = backgroundTypes_});
    options_.background = background_.view();
  }
}

void HaloSearch::choosePhysics(Scales& scales) {
  options_.scale_factor = simulation_.scale_factor;
  options_.velocity_factor = simulation_.peculiarVelocityFactor();
  if (!options_.subhaloes && !options_.vmax && !(options_.spin && !options_.overdensities.empty())) return;
  const double stated = settings_.gravitational_constant.value_or(run_.gravitational_constant);
  options_.gravitational_constant = stated > 0 ? stated : scales.gravity();
  if (options_.subhaloes) options_.hubble_rate = scales.expansionRate(options_.gravitational_constant);
  if (binding_) options_.softening = binding_->softeningByType(simulation_, options_.type_count);
}

void HaloSearch::chooseRadii() {
  options_.profile_radii = settings_.profile_radii;
  if (settings_.wants(Property::profiles) && settings_.profile_radii.empty()) {
    options_.profile_radii = defaultProfileRadii();
  }
  options_.apertures = settings_.apertures;
  if (!settings_.wants(Property::apertures) || !settings_.apertures.empty()) return;
  require(simulation_.hasUnits(), "{} has no unit of length, which the usual apertures need; give --apertures",
          input_.name());
  const double h = simulation_.units.per_h && simulation_.cosmology.hubble > 0 ? simulation_.cosmology.hubble : 1;
  for (const double radius : kDefaultAperturesInKpc) {
    options_.apertures.push_back(radius * h * (kMegaparsec / 1000 / simulation_.units.length_cm));
  }
}

ParticleArrays HaloSearch::readMembers(Scales& scales) const {
  const bool lightCone = !settings_.observer.empty();
  ReadOptions wanted{.types = memberTypes_, .ids = true, .particle_types = true};
  wanted.velocities = settings_.velocities || options_.subhaloes || options_.spin;
  wanted.potentials = settings_.usesPotentials();
  if (lightCone) wanted.extras = scaleFactorField(input_.description(), memberTypes_);
  ParticleArrays members = readParticles(input_, settings_.fields, wanted);
  if (lightCone && !members.scale_factors) {
    members.scale_factors = scales.scaleFactors(members.positions, settings_.observer);
  }
  if (binding_) {
    members.softenings = binding_->readSoftenings(simulation_);
    members.internal_energies = binding_->readEnergies(simulation_);
  }
  return members;
}

void HaloSearch::requireValidParticles() const {
  const auto check = [&](const ParticleArrays& particles, const std::vector<int>& types) {
    input_.requireFinite(particles.positions, types);
    input_.requireAtLeast(0, particles.masses, types, "a mass that is negative, NaN or infinite");
    if (!options_.subhaloes) return;
    input_.requireAtLeast(Input::kAnyValue, particles.velocities, types, "a velocity that is NaN or infinite");
    input_.requireAtLeast(0, particles.internal_energies, types, "a thermal energy that is negative, NaN or infinite");
  };
  check(linking_, input_.types());
  check(attached_, settings_.attach);
  check(background_, backgroundTypes_);
}

/// The library counts the linking particles first, and then the attached ones.
Array HaloSearch::rowsOfMembers(const Array& indices) const {
  const Description& file = input_.description();
  std::vector<int> types = input_.types();
  types.insert(types.end(), settings_.attach.begin(), settings_.attach.end());
  Array rows = hostArray(indices.rows(), 1, Scalar::int64);
  const auto from = indices.as<const std::int64_t>();
  const auto to = rows.as<std::int64_t>();
  Rows indexed;
  for (const int type : types) {
    const Rows stored = rowsOfType(file, type);
    indexed = {indexed.end(), stored.count};
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (from[i] >= indexed.first && from[i] < indexed.end()) to[i] = from[i] - indexed.first + stored.first;
    }
  }
  return rows;
}

std::map<std::string, Attribute> HaloSearch::parameters() const {
  const Description& file = input_.description();
  const FieldChoices& fields = settings_.fields;
  std::map<std::string, Attribute> values = input_.parameters();
  const std::string& name = file.format == Format::hdf5_dataset ? input_.name() : file.files[0];
  values["snapshot"] = std::filesystem::absolute(name).string();
  values["particle_counts"] = file.counts;
  values["ids_are_rows"] = fields.ids == kNoField || (fields.ids.empty() && !file.has(kIds, memberTypes_)) ? 1 : 0;
  if (file.number) values["snapshot_number"] = *file.number;
  if (settings_.overrides.redshift) values["redshift"] = *settings_.overrides.redshift;
  if (settings_.b) values["b"] = *settings_.b;
  if (!settings_.attach.empty())
    values["attach"] = std::vector<std::int64_t>(settings_.attach.begin(), settings_.attach.end());
  for (const auto& [option, choice] : {std::pair{"mass", fields.masses},
                                       {"velocities", fields.velocities},
                                       {"ids", fields.ids},
                                       {"potentials", fields.potentials}}) {
    if (!choice.empty()) values[option] = choice;
  }
  return values;
}

CatalogueContents HaloSearch::contents(const Catalogue& catalogue) const {
  CatalogueContents contents = contentsOf(catalogue, options_, simulation_, settings_.overdensities);
  contents.parameters.merge(parameters());
  contents.group_indices = split_.join(catalogue.group_indices, catalogue.attached_group_indices);
  contents.origin = {input_.description(), memberTypes_};
  if (catalogue.member_indices) contents.origin->member_rows = rowsOfMembers(catalogue.member_indices);
  return contents;
}

std::string HaloSearch::plot(const Catalogue& catalogue) const {
  const std::string title =
      fmt::format("{}: {} at link length {:.6g}", std::filesystem::path(input_.name()).filename().string(),
                  counted(catalogue.total_groups, "group"), options_.link_length);
  return plotGroups(input_.world(), positions(), simulation_, catalogue, title);
}

}  // namespace kith::io
