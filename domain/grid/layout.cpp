#include "domain/grid/layout.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"

namespace kith {
namespace {

constexpr i64 kMostCellsOnAxis = i64{1} << 30;
constexpr double kMostCells = 0x1p48;
constexpr std::string_view kAxisNames = "xyz";

double cornerOn(const std::vector<double>& corner, int axis, double otherwise) {
  return corner.empty() ? otherwise : corner[corner.size() == 1 ? 0 : axis];
}

/// An axis with the cells and the corners that the options give, which are infinite where they give none.
GridAxis axisAsGiven(const GridOptions& options, int axis) {
  const int projected = projectedAxis(options);
  const int place = options.cells.size() == 1 ? 0 : axis - (projected >= 0 && projected < axis ? 1 : 0);
  return {.low = cornerOn(options.low, axis, -infinity<double>()),
          .high = cornerOn(options.high, axis, infinity<double>()),
          .cells = axis == projected ? 1 : options.cells[place]};
}

void layOutPeriodic(GridAxis& axis, double period, bool centred, char name) {
  if (std::isinf(axis.low)) {
    axis.low = centred ? -period / 2 : 0;
    axis.high = axis.low + period;
  }
  const double boxes = (axis.high - axis.low) / period;
  require(boxes <= 1 + 1e-6, "the region is {} long in {}, which is more than the box's {}", axis.high - axis.low, name,
          period);
  const bool whole = boxes >= 1 - 1e-12;
  if (whole) axis.high = axis.low + period;
  axis.width = (whole ? period : axis.high - axis.low) / static_cast<double>(axis.cells);
  axis.period = whole ? static_cast<double>(axis.cells) : period / axis.width;
}

/// Gives an open axis this length round the middle of the kernels, and a margin so that rounding cuts off none of them.
void enclose(GridAxis& axis, double middle, double length) {
  const double margin = 0x1p-40 * (std::abs(middle) + length);
  const double half = length > 0 ? length / 2 + margin : std::max(0.5, margin);
  axis.low = middle - half;
  axis.high = middle + half;
}

}  // namespace

void checkGridShape(const GridOptions& options, int dimensions) {
  require(dimensions <= kGridAxes, "a grid needs points in 1 to 3 dimensions, not {}", dimensions);
  const int projected = projectedAxis(options);
  if (projected >= 0) {
    require(projected < dimensions, "points in {}-D have no {} axis to project along", dimensions,
            kAxisNames[projected]);
    require(dimensions > 1, "points in 1-D cannot be projected");
  }
  const int kept = dimensions - (projected >= 0 ? 1 : 0);
  require(options.cells.size() == 1 || std::ssize(options.cells) == kept,
          "there are {} counts of cells for a grid in {}-D; give one for all axes, or one for each{}",
          options.cells.size(), kept, projected >= 0 ? " that is not projected" : "");
  for (const std::vector<double>* corner : {&options.low, &options.high}) {
    require(corner->size() <= 1 || std::ssize(*corner) == dimensions, "the region has {} axes, but the points have {}",
            corner->size(), dimensions);
  }
  double cells = 1;
  for (int axis = 0; axis < dimensions; ++axis) {
    const GridAxis given = axisAsGiven(options, axis);
    require(given.cells >= 1 && given.cells <= kMostCellsOnAxis, "a grid has 1 to 2^30 cells along an axis, not {}",
            given.cells);
    require(given.low < given.high && std::isinf(given.low) == std::isinf(given.high),
            "the region runs from {} to {} in {}; it needs a low end below a high end, both finite or neither",
            given.low, given.high, kAxisNames[axis]);
    cells *= static_cast<double>(given.cells);
  }
  require(cells <= kMostCells, "a grid of {:.3g} cells is too large", cells);
}

GridLayout layOutGrid(const GridOptions& options, const Box& box, const Space<double>& frame,
                      const Bounds<double>& reach, int ranks) {
  const int projected = projectedAxis(options);
  GridLayout layout{.split = projected == 0 ? 1 : 0, .ranks = ranks};
  const auto enclosesKernels = [&](int axis) {
    return box.lengths[axis] == 0 && std::isinf(axisAsGiven(options, axis).low);
  };
  for (int index = 0; index < frame.dimensions; ++index) {
    GridAxis& axis = layout.axes[index] = axisAsGiven(options, index);
    if (enclosesKernels(index)) {
      require(reach.low[index] <= reach.high[index], "there are no points, so a grid in open space needs a region");
      double length = 0;  // the same on axes with equally many cells, which makes those square
      for (int other = 0; other < frame.dimensions; ++other) {
        if (!enclosesKernels(other) || axisAsGiven(options, other).cells != axis.cells) continue;
        length = std::max(length, reach.high[other] - reach.low[other]);
      }
      enclose(axis, reach.low[index] / 2 + reach.high[index] / 2, length);
    }
    if (box.lengths[index] > 0) {
      layOutPeriodic(axis, box.lengths[index], frame.frame.low[index] < 0, kAxisNames[index]);
    } else {
      axis.width = (axis.high - axis.low) / static_cast<double>(axis.cells);
      axis.period = 0;
    }
    if (index != projected) layout.volume *= axis.width;
    require(std::isnormal(axis.width) && std::isnormal(layout.volume) && std::isfinite(axis.period),
            "cells of width {:.3g} are out of the range of double precision; choose another region", axis.width);
  }
  for (int axis = kGridAxes - 2; axis >= 0; --axis) {
    layout.axes[axis].stride = layout.axes[axis + 1].stride * layout.axes[axis + 1].cells;
  }

  const double finest = std::ranges::min(std::span(layout.axes).first(frame.dimensions), {}, &GridAxis::width).width;
  std::ranges::stable_sort(layout.finestFirst, {},
                           [&](int axis) { return std::ilogb(layout.axes[axis].width / finest); });
  return layout;
}

std::vector<FixedPoint> chooseUnits(const std::vector<double>& largestAmounts, i64 points) {
  std::vector<FixedPoint> units;
  for (const double amount : largestAmounts) {
    require(std::isfinite(amount), "a mass times its field value overflows double precision; use larger units");
    units.push_back(FixedPoint::holding(amount, 126 - bitWidth(greater<i64>(points, 1))));
  }
  return units;
}

Grid describeGrid(const GridLayout& layout, const GridOptions& options, int dimensions, int rank) {
  const CellRange planes = layout.planesOf(rank);
  Grid grid{.first_plane = planes.begin, .planes = planes.size()};
  for (int axis = 0; axis < dimensions; ++axis) {
    if (axis != projectedAxis(options)) grid.shape.push_back(layout.axes[axis].cells);
    grid.low.push_back(layout.axes[axis].low);
    grid.high.push_back(layout.axes[axis].high);
  }
  return grid;
}

}  // namespace kith
