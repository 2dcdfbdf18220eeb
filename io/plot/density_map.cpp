#include "io/plot/density_map.hpp"

#include <fmt/format.h>

#include <numeric>

namespace kith::io {
namespace {

constexpr Colour kRing{110, 235, 255};

/// Points with one coordinate lie along y = 0.
template <class Values>
double coordinateOf(const Values& values, std::int64_t columns, std::int64_t row, int axis) {
  return axis < columns ? values[row * columns + axis] : 0;
}

std::vector<int> imagesOf(const Axis& axis) { return axis.periodic ? std::vector{-1, 0, 1} : std::vector{0}; }

}  // namespace

DensityMap::DensityMap(const Simulation& simulation, const Rectangle& panel)
    : box_(simulation.box), panel_(panel), cells_(panel.width) {
  axes_[0].label = withUnit("x", simulation.lengthUnit());
  axes_[1].label = withUnit("y", simulation.lengthUnit());
}

DensityMap DensityMap::ofAll(comm::Communicator& world, const Array& positions, const Simulation& simulation,
                             const Rectangle& panel) {
  DensityMap map(simulation, panel);
  const Ranges ranges = rangesOf(world, positions);
  for (int i = 0; i < 2; ++i) {
    Axis& axis = map.axes_.at(i);
    const double period = i < positions.columns() ? simulation.box.lengths.at(i) : 0;
    const double span = ranges.high.at(i) - ranges.low.at(i);
    const bool centred = ranges.low.at(i) < 0 && ranges.high.at(i) <= period / 2;
    axis.periodic = period > 0;
    axis.low = axis.periodic ? (centred ? -period / 2 : 0) : ranges.low.at(i);
    axis.length = axis.periodic ? period : (std::isnormal(span) ? span : 1);
  }
  // An open axis is widened to the length of the longer one, so that both have the same scale.
  const double side = std::max(map.axes_[0].length, map.axes_[1].length);
  for (Axis& axis : map.axes_) {
    if (!axis.periodic) axis.low -= (side - std::exchange(axis.length, side)) / 2;
  }
  map.panel_.width = std::max(1, static_cast<int>(panel.width * (map.axes_[0].length / side)));
  map.panel_.height = std::max(1, static_cast<int>(panel.height * (map.axes_[1].length / side)));
  map.project(world, positions);
  return map;
}

DensityMap DensityMap::around(comm::Communicator& world, const Array& positions, const Simulation& simulation,
                              const Rectangle& panel, const std::array<double, 3>& centre, double reach) {
  DensityMap map(simulation, panel);
  map.centre_ = centre;
  map.reach_ = std::isnormal(reach) ? reach : 1;
  for (Axis& axis : map.axes_) {
    axis.label = fmt::format("{} from the centre of mass", axis.label);
    axis.low = -map.reach_;
    axis.length = 2 * map.reach_;
  }
  map.project(world, positions);
  return map;
}

double DensityMap::shown(double coordinate, int axis) const {
  if (reach_ == 0) return coordinate;
  const double period = box_.lengths.at(axis);
  return period > 0 ? std::remainder(coordinate - centre_.at(axis), period) : coordinate - centre_.at(axis);
}

void DensityMap::project(comm::Communicator& world, const Array& positions) {
  const auto forEachShown = [&](const auto& visit) {
    visitReals(positions, [&](auto values) {
      for (std::int64_t i = 0; i < positions.rows(); ++i) {
        const auto on = [&](int axis) { return shown(coordinateOf(values, positions.columns(), i, axis), axis); };
        const auto isInside = [&](int axis) { return std::abs(on(axis)) < reach_; };
        if (reach_ == 0 || (isInside(0) && isInside(1) && isInside(2))) visit(on(0), on(1));
      }
    });
  };
  std::int64_t total = 0;
  forEachShown([&](double, double) { ++total; });
  total = world.sum(total);
  const int fewest = cells_ / 4;
  while (cells_ > fewest && std::int64_t{cells_} * cells_ > total) cells_ /= 2;
  counts_.resize(static_cast<std::size_t>(cells_) * cells_);
  forEachShown([&](double x, double y) { ++counts_[axes_[1].binOf(y, cells_) * cells_ + axes_[0].binOf(x, cells_)]; });
  world.allReduce(counts_, comm::Reduction::sum);
}

void DensityMap::draw(Canvas& canvas, const Array& circles, const std::string& title) const {
  const auto most = static_cast<double>(std::ranges::max(counts_));
  const double mean = std::accumulate(counts_.begin(), counts_.end(), 0.0) / static_cast<double>(counts_.size());
  const double floor = std::max(1.0, mean / 3);
  for (int y = 0; y < panel_.height; ++y) {
    for (int x = 0; x < panel_.width; ++x) {
      const auto count = static_cast<double>(counts_[y * cells_ / panel_.height * cells_ + x * cells_ / panel_.width]);
      const double level = std::log1p(count / floor) / std::log1p(std::max(most, 1.0) / floor);
      canvas.fill({panel_.left + x, panel_.bottom() - 1 - y, 1, 1}, heat(level));
    }
  }
  for (std::int64_t i = 0; i < circles.rows(); ++i) {
    const auto column = [&](int index) { return coordinateOf(circles.as<double>(), circles.columns(), i, index); };
    const double radius = std::max(4.0, column(0) / axes_[0].length * panel_.width);
    for (const int right : imagesOf(axes_[0])) {
      for (const int up : imagesOf(axes_[1])) {
        canvas.circle(panel_.left + (axes_[0].fractionOf(shown(column(1), 0)) + right) * panel_.width,
                      panel_.bottom() - (axes_[1].fractionOf(shown(column(2), 1)) + up) * panel_.height, radius, kRing,
                      panel_);
      }
    }
  }
  drawFrame(canvas, panel_, axes_[0], axes_[1], title);
}

}  // namespace kith::io
