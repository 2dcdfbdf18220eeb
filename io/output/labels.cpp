#include "io/output/labels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <vector>

namespace kith::io {
namespace {

/// The unit in cgs, without its powers of a and h.
double unitInCgs(const Units& units, Quantity quantity) {
  return std::pow(units.length_cm, quantity.length) * std::pow(units.mass_g, quantity.mass) *
         std::pow(units.velocity_cm_per_s, quantity.velocity);
}

}  // namespace

std::string unitText(const Simulation& simulation, Quantity quantity) {
  const bool known = simulation.hasUnits();
  double a = simulation.comoving || simulation.scale_factor != 1 ? quantity.a : 0;
  std::string length = known ? simulation.lengthUnit() : "code_length";
  if (quantity.length != 0 && a == quantity.length && length.find("pc") != std::string::npos) {
    length = fmt::format("c{}", length);
    a = 0;
  }
  std::vector<std::pair<std::string, double>> factors{
      {known ? simulation.massUnit() : "code_mass", quantity.mass},
      {length, quantity.length},
      {known ? simulation.velocityUnit() : "code_velocity", quantity.velocity},
      {"a", a}};
  std::erase_if(factors, [](const auto& factor) { return factor.second == 0; });

  std::vector<std::string> words;
  for (const auto& [name, power] : factors) {
    const bool bare = (factors.size() == 1 && power == 1) || name.find_first_of(" /") == std::string::npos;
    words.push_back((bare ? name : '(' + name + ')') + (power == 1 ? "" : fmt::format("^{}", power)));
  }
  return words.empty() ? "1" : fmt::format("{}", fmt::join(words, " "));
}

void label(OutputFile& file, const std::string& dataset, const std::string& units, const std::string& description) {
  file.setAttributes(dataset, {{"units", units}, {"description", description}});
}

void label(OutputFile& file, const std::string& dataset, const Simulation& simulation, Quantity quantity,
           const std::string& description) {
  label(file, dataset, unitText(simulation, quantity), description);
  if (!simulation.hasUnits()) return;
  const auto real = [](int power) { return static_cast<double>(power); };
  file.setAttributes(dataset, {{"to_cgs", unitInCgs(simulation.units, quantity)},
                               {"a_scaling", quantity.a},
                               {"h_scaling", real(simulation.units.per_h ? -quantity.perH() : 0)},
                               {"length_scaling", real(quantity.length)},
                               {"mass_scaling", real(quantity.mass)},
                               {"velocity_scaling", real(quantity.velocity)}});
}

}  // namespace kith::io
