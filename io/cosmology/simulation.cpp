#include "io/cosmology/simulation.hpp"

#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "support/require.hpp"

namespace kith::io {
namespace {

/// Names the unit whose size is `cgs` by the first of `names` that matches, or else as a multiple of the last.
std::string unitName(const Simulation& simulation, double cgs,
                     const std::vector<std::pair<const char*, double>>& names) {
  if (!simulation.hasUnits()) return {};
  const double h = simulation.cosmology.hubble;
  const char* perH = simulation.units.per_h && (simulation.comoving || (h > 0 && h != 1)) ? "/h" : "";
  for (const auto& [name, size] : names) {
    if (std::abs(cgs / size - 1) < 1e-3) return fmt::format("{}{}", name, perH);
  }
  return fmt::format("{:.4g} {}{}", cgs / names.back().second, names.back().first, perH);
}

}  // namespace

const char* nameOf(Code code) {
  return std::array{"unknown", "Gadget", "Gadget-4", "AREPO", "GIZMO", "SWIFT"}.at(static_cast<std::size_t>(code));
}

double Simulation::peculiarVelocityFactor() const { return std::pow(scale_factor, velocity_exponent); }

std::string Simulation::lengthUnit() const {
  return unitName(*this, units.length_cm,
                  {{"Mpc", kMegaparsec}, {"kpc", kMegaparsec / 1e3}, {"pc", kMegaparsec / 1e6}, {"cm", 1}});
}

std::string Simulation::massUnit() const {
  return unitName(*this, units.mass_g, {{"g", 1}, {"1e10 Msun", 1e10 * kSolarMass}, {"Msun", kSolarMass}});
}

std::string Simulation::velocityUnit() const {
  Simulation withoutH = *this;
  withoutH.units.per_h = false;
  return unitName(withoutH, units.velocity_cm_per_s, {{"cm/s", 1}, {"km/s", 1e5}});
}

std::string withUnit(const std::string& name, const std::string& unit) {
  return unit.empty() ? name : fmt::format("{} [{}]", name, unit);
}

Simulation SimulationOverrides::applyTo(Simulation simulation) const {
  Cosmology& cosmology = simulation.cosmology;
  if (omega_matter && cosmology.omega_matter == 0) cosmology.flat_assumed = true;
  if (omega_matter || omega_lambda || redshift) cosmology.expansion = 0;
  cosmology.omega_matter = omega_matter.value_or(cosmology.omega_matter);
  cosmology.omega_baryon = omega_baryon.value_or(cosmology.omega_baryon);
  cosmology.omega_lambda = omega_lambda.value_or(cosmology.omega_lambda);
  cosmology.hubble = hubble.value_or(cosmology.hubble);
  cosmology.baryons_known = cosmology.baryons_known || omega_baryon;
  cosmology.flat_assumed = cosmology.flat_assumed && !omega_lambda;
  if (omega_matter && cosmology.flat_assumed) {
    cosmology.omega_lambda = 1 - *omega_matter - cosmology.omega_neutrino - cosmology.omega_radiation;
  }

  Units& units = simulation.units;
  const auto replace = [](double& unit, Origin& origin, std::optional<double> given) {
    unit = given.value_or(unit);
    if (given) origin = Origin::user;
  };
  replace(units.length_cm, units.length_origin, unit_length);
  replace(units.mass_g, units.mass_origin, unit_mass);
  replace(units.velocity_cm_per_s, units.velocity_origin, unit_velocity);
  units.stored = units.stored || unit_length || unit_mass;
  units.per_h = units_per_h.value_or(units.per_h);
  units.per_h_known = units.per_h_known || units_per_h;
  require(units.length_cm > 0 && units.mass_g > 0 && units.velocity_cm_per_s > 0, "units must be above 0");
  if (redshift) {
    require(*redshift > -1, "--redshift must be above -1");
    simulation.redshift = *redshift;
    simulation.time = simulation.scale_factor = 1 / (1 + *redshift);
  }
  return simulation;
}

}  // namespace kith::io
