#include "io/haloes/binding_inputs.hpp"

#include <algorithm>
#include <cmath>

#include "io/arrays/redistribute.hpp"

namespace kith::io {
namespace {

// Gravity is Newtonian from so many softening lengths on.
constexpr double kPlummerReach = 2.8;
constexpr double kTipsyReach = 2;

/// 3 k / (2 mu m_p) in cgs, for ionised primordial gas, whose mu is 0.59.
constexpr double kEnergyPerKelvin = 1.5 * 1.380649e-16 / (0.59 * 1.67262192e-24);

}  // namespace

BindingInputs::BindingInputs(const Input& input, std::vector<int> types, const std::vector<double>& softening,
                             const RunParameters& run)
    : input_(input), types_(std::move(types)), run_(run), byUser_(!softening.empty()) {
  std::erase_if(types_, [&](int type) { return input.description().total({type}) == 0; });
  for (const int type : types_) {
    if (byUser_) {
      require(softening.size() == 1 || type < std::ssize(softening),
              "--softening has {} values, so none for type {}; give one for all types, or one for each from 0 on",
              softening.size(), type);
      run_.comoving_softening[type] = softening[softening.size() == 1 ? 0 : type];
      run_.largest_physical_softening[type] = 0;
    }
    ownSoftenings_ = ownSoftenings_ || !softeningField(type).empty();
    require(!softeningField(type).empty() || run_.comoving_softening[type] > 0,
            "subhaloes need the gravitational softening, and {} gives none{}; give --softening X, the comoving "
            "Plummer-equivalent length in the file's units",
            input.name(), input.isSnapshot() ? fmt::format(" for type {}", type) : "");
  }
}

std::string BindingInputs::softeningField(int type) const {
  if (byUser_) return {};
  const Description& file = input_.description();
  if (file.format == Format::tipsy) return type == kGas ? "hsmooth" : "eps";
  return file.has("Softenings", {type}) ? "Softenings" : "";
}

BindingInputs::Source BindingInputs::softeningOf(int type, const Simulation& simulation) const {
  if (const std::string field = softeningField(type); !field.empty()) {
    if (input_.description().format == Format::tipsy) {
      input_.note("tipsy's softenings are those of a spline, and are divided by 1.4 to be Plummer's; see --softening");
      return {field, kTipsyReach / kPlummerReach};
    }
    if (simulation.code != Code::arepo) return {field, 1};
    input_.note(
        "AREPO's Softenings are the reach of its spline, and are divided by 2.8 to be Plummer's; see --softening");
    return {field, 1 / kPlummerReach};
  }
  if (run_.softening_varies[type] && !byUser_) {
    input_.note(
        fmt::format("the run gave particles of type {} softenings of their own, which the file lacks, so they get "
                    "their type's; see --softening",
                    type));
  }
  const double limit = simulation.comoving ? run_.largest_physical_softening[type] / simulation.scale_factor : 0;
  return {"", limit > 0 ? std::min(limit, run_.comoving_softening[type]) : run_.comoving_softening[type]};
}

std::vector<double> BindingInputs::softeningByType(const Simulation& simulation, int count) const {
  if (ownSoftenings_) return {};
  // The types that take no part need a length too.
  std::vector<double> lengths(count, types_.empty() ? 1 : softeningOf(types_[0], simulation).factor);
  for (const int type : types_) lengths[type] = softeningOf(type, simulation).factor;
  return lengths;
}

Array BindingInputs::readSoftenings(const Simulation& simulation) const {
  if (!ownSoftenings_) return {};
  std::vector<Source> sources;
  sources.reserve(types_.size());
  for (const int type : types_) sources.push_back(softeningOf(type, simulation));
  Array lengths = read(sources);
  const auto isBad = [](double length) { return !(length > 0 && std::isfinite(length)); };
  require(!input_.world().any(std::ranges::any_of(lengths.as<const double>(), isBad)),
          "subhaloes need the gravitational softening, and some of those in {} are not above 0; give --softening X, "
          "the comoving Plummer-equivalent length in the file's units",
          input_.name());
  return lengths;
}

BindingInputs::Source BindingInputs::energyOfGas(const Simulation& simulation) const {
  const Description& file = input_.description();
  for (const char* name : {"InternalEnergy", "InternalEnergies"}) {
    if (file.has(name, {kGas})) return {name, std::pow(simulation.scale_factor, run_.energy_exponent)};
  }
  if (file.format != Format::tipsy) {
    input_.note("the gas has no InternalEnergy, so it is unbound as if it were cold");
    return {};
  }
  if (simulation.units.velocity_origin == Origin::assumed) {
    input_.note("without a unit of velocity the gas is unbound as if it were cold; see --unit-velocity");
    return {};
  }
  input_.note("the gas's thermal energy comes from its temperature, as if it were ionised and primordial");
  return {"temp", kEnergyPerKelvin / std::pow(simulation.units.velocity_cm_per_s, 2)};
}

Array BindingInputs::readEnergies(const Simulation& simulation) const {
  if (types_.empty() || types_[0] != kGas) return {};
  std::vector<Source> sources(types_.size());
  sources[0] = energyOfGas(simulation);
  return sources[0].field.empty() ? Array() : read(sources);
}

Array BindingInputs::read(const std::vector<Source>& sources) const {
  std::vector<Array> lists;
  for (std::size_t i = 0; i < types_.size(); ++i) {
    const auto& [field, factor] = sources[i];
    if (field.empty()) {
      lists.push_back(filled(shareOf(input_.description().total({types_[i]}), input_.world()).count, 1, factor));
      continue;
    }
    const Array values = input_.readShare({.types = {types_[i]}, .positions = false, .extras = {field}}).extras[0];
    require(values.columns() == 1, "{} has {} values for each particle, not one", field, values.columns());
    lists.push_back(scaled(values, factor));
  }
  return spreadEvenly(input_.world(), lists);
}

}  // namespace kith::io
