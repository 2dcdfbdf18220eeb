#include "io/cosmology/background.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

namespace kith::io {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr int kLightConeSteps = 1 << 14;

/// In cgs. The codes differ in the fifth digit, which is enough to move particles between groups.
struct Constants {
  double gravity;
  double megaparsec;
};

Constants constantsOf(Code code) {
  return code == Code::swift ? Constants{6.6743e-8, 3.08567758149e24} : Constants{6.6738e-8, kMegaparsec};
}

/// a^3 (H / H0)^2: the comoving critical density over today's. Massive neutrinos are slow by the time that haloes form.
double criticalRatio(const Cosmology& cosmology, double a) {
  const double darkEnergy = std::pow(a, -3 * (cosmology.w0 + cosmology.wa)) * std::exp(-3 * cosmology.wa * (1 - a));
  return cosmology.omega_radiation / a + cosmology.omega_matter + cosmology.omega_neutrino + cosmology.curvature() * a +
         cosmology.omega_lambda * darkEnergy;
}

}  // namespace

double hubbleConstant(const Simulation& simulation) {
  const Units& units = simulation.units;
  const double h = units.per_h || simulation.cosmology.hubble <= 0 ? 1 : simulation.cosmology.hubble;
  return 1e7 * h / units.velocity_cm_per_s * (units.length_cm / constantsOf(simulation.code).megaparsec);
}

double expansionAt(const Cosmology& cosmology, double a) {
  return std::sqrt(criticalRatio(cosmology, a) / (a * a * a));
}

double expansionNow(const Simulation& simulation) {
  const Cosmology& cosmology = simulation.cosmology;
  return cosmology.expansion > 0 ? cosmology.expansion : expansionAt(cosmology, simulation.scale_factor);
}

double gravityInCgs(Code code) { return constantsOf(code).gravity; }

double gravitationalConstant(const Simulation& simulation) {
  const Units& units = simulation.units;
  return gravityInCgs(simulation.code) * units.mass_g /
         (units.length_cm * units.velocity_cm_per_s * units.velocity_cm_per_s);
}

double meanMatterDensity(const Simulation& simulation) {
  const double gravity = gravitationalConstant(simulation);
  const double hubble = hubbleConstant(simulation);
  return simulation.cosmology.omega_matter * 3 * hubble * hubble / (8 * kPi * gravity);
}

std::optional<Overdensity> Overdensity::parse(std::string_view text) {
  if (text == "vir") return Overdensity{.reference = Reference::top_hat};
  Overdensity result;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), result.factor);
  const std::string_view suffix = text.substr(end - text.data());
  if (error != std::errc{} || !std::isfinite(result.factor) || result.factor <= 0) return std::nullopt;
  if (suffix != "c" && suffix != "m") return std::nullopt;
  result.reference = suffix == "c" ? Reference::critical : Reference::mean;
  return result;
}

std::string Overdensity::name() const {
  if (reference == Reference::top_hat) return "TopHat200";
  return fmt::format("{}{}", reference == Reference::critical ? "Crit" : "Mean", factor);
}

double Overdensity::overMean(const Simulation& simulation) const {
  if (reference == Reference::mean) return factor;
  const Cosmology& cosmology = simulation.cosmology;
  const double a = simulation.scale_factor;
  const double expansion = expansionNow(simulation);
  const double omega = cosmology.omega_matter / (a * a * a * expansion * expansion);
  if (reference == Reference::critical) return factor / omega;
  const double x = omega - 1;  // Bryan and Norman's fits, for a universe without dark energy and for a flat one
  return (18 * kPi * kPi + (cosmology.omega_lambda == 0 ? 60 * x - 32 * x * x : 82 * x - 39 * x * x)) / omega;
}

LightCone::LightCone(const Simulation& simulation) : distances_(kLightConeSteps + 1) {
  // With s = sqrt(a), the distance is the integral of 2 c / (H0 sqrt(criticalRatio)) ds, which is smooth down to 0.
  const double hubbleLength = 2.99792458e10 / simulation.units.velocity_cm_per_s / hubbleConstant(simulation);
  for (int step = 0; step < kLightConeSteps; ++step) {
    const double s = 1 - (step + 0.5) / kLightConeSteps;
    const double slope = 2 * hubbleLength / std::sqrt(criticalRatio(simulation.cosmology, s * s));
    distances_[step + 1] = distances_[step] + slope / kLightConeSteps;
  }
}

double LightCone::scaleFactorAt(double distance) const {
  const auto beyond = std::upper_bound(distances_.begin() + 1, distances_.end(), distance);
  if (beyond == distances_.end()) return 0;
  const double steps = static_cast<double>(beyond - distances_.begin()) - (*beyond - distance) / (*beyond - beyond[-1]);
  const double s = 1 - steps / kLightConeSteps;
  return s * s;
}

}  // namespace kith::io
