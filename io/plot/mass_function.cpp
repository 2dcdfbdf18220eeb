#include "io/plot/mass_function.hpp"

#include <fmt/format.h>

#include <numeric>

namespace kith::io {
namespace {

constexpr Colour kGroupColour{190, 55, 80};
constexpr Colour kSubhaloColour{40, 110, 190};

Array logarithmsOf(const Array& masses) {
  Array result = scaled(masses, 1);
  for (double& value : result.as<double>()) value = std::log10(value);
  return result;
}

}  // namespace

MassFunction::MassFunction(comm::Communicator& world, const Catalogue& catalogue, const Array& positions,
                           const Simulation& simulation, const Rectangle& panel)
    : panel_(panel) {
  std::vector<Array> logarithms{logarithmsOf(catalogue.masses)};
  curves_.push_back({"groups", kGroupColour});
  if (catalogue.subhaloes.total > 0) {
    logarithms.push_back(logarithmsOf(catalogue.subhaloes.masses));
    curves_.push_back({"subhaloes", kSubhaloColour});
  }
  const Ranges ofGroups = rangesOf(world, logarithms.front());
  const double low = std::floor(std::min(ofGroups.low[0], rangesOf(world, logarithms.back()).low[0]));
  mass_ = {low, std::floor(ofGroups.high[0]) + 1 - low, false, true, withUnit("mass M", simulation.massUnit())};
  std::int64_t most = 1;
  for (std::size_t i = 0; i < curves_.size(); ++i) {
    std::vector<std::int64_t>& above = curves_[i].above;
    above.resize(panel.width);
    for (const double value : logarithms[i].as<const double>()) ++above[mass_.binOf(value, panel.width)];
    world.allReduce(above, comm::Reduction::sum);
    std::partial_sum(above.rbegin(), above.rend(), above.rbegin());
    most = std::max(most, above.front());
  }

  // A cosmological volume is given in megaparsecs, whatever the file's unit.
  Simulation shown = simulation;
  if (simulation.comoving) shown.units.length_cm = kMegaparsec;
  const Ranges ranges = rangesOf(world, positions);
  int dimensions = 0;
  for (int axis = 0; axis < positions.columns(); ++axis) {
    const double period = simulation.box.lengths.at(axis);
    const double side = period > 0 ? period : ranges.high.at(axis) - ranges.low.at(axis);
    if (!std::isnormal(side)) continue;
    logVolume_ += std::log10(side * (simulation.units.length_cm / shown.units.length_cm));
    ++dimensions;
  }
  constexpr double kBelowOne = 0.25;
  const std::string unit = shown.lengthUnit();
  density_ = {-kBelowOne - logVolume_, std::floor(std::log10(most)) + 1 + kBelowOne, false, true,
              withUnit("number above M per volume", unit.empty() ? "" : fmt::format("({})^-{}", unit, dimensions))};
}

void MassFunction::draw(Canvas& canvas) const {
  int legend = panel_.top + 28;
  for (const Curve& curve : curves_) {
    const auto rowOf = [&](int column) {
      const std::int64_t haloes = column < panel_.width ? curve.above[column] : 0;
      return panel_.bottom() - density_.binOf(std::log10(haloes) - logVolume_, panel_.height);
    };
    for (int column = 0; column < panel_.width && curve.above[column] > 0; ++column) {
      const int row = rowOf(column);
      canvas.fill({panel_.left + column, row - 1, 3, rowOf(column + 1) - row + 3}, curve.colour);
    }
    canvas.text(panel_.right() - 20, std::exchange(legend, legend + 30), curve.name, Canvas::Anchor::right,
                curve.colour);
  }
  drawFrame(canvas, panel_, mass_, density_, curves_[0].above.front() > 0 ? "Mass function" : "No groups");
}

}  // namespace kith::io
