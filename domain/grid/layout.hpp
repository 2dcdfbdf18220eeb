// Where a grid's cells lie in space, in memory and on the ranks, and the units of their sums.
#pragma once

#include "kith/grid.hpp"
#include "src/geometry/fixed_point.hpp"
#include "src/geometry/metric.hpp"

namespace kith {

/// Every grid has three axes. Those that the points lack are one cell, which holds all of every kernel.
inline constexpr int kGridAxes = 3;

/// The cells from `begin` up to `end` along an axis.
struct CellRange {
  i64 begin;
  i64 end;

  KITH_HOST_DEVICE i64 size() const { return greater<i64>(end - begin, 0); }
};

struct GridAxis {
  double low = 0;
  double high = 1;
  double width = 1;   ///< Of a cell.
  double period = 1;  ///< In cells, and exactly `cells` if the region is the whole box. 0 if the axis is open.
  i64 cells = 1;
  i64 stride = 1;  ///< The cells in memory from one along this axis to the next.
};

struct GridLayout {
  /// The planes that a rank holds.
  KITH_HOST_DEVICE CellRange planesOf(i64 rank) const {
    return {axes[split].cells * rank / ranks, axes[split].cells * (rank + 1) / ranks};
  }

  KITH_HOST_DEVICE i64 rankHolding(i64 plane) const { return ((plane + 1) * ranks - 1) / axes[split].cells; }

  GridAxis axes[kGridAxes];
  int finestFirst[kGridAxes]{0, 1, 2};  ///< The axes by the width of their cells, roughly.
  int split = 0;                        ///< The axis along which the ranks divide the grid.
  int ranks = 1;
  double volume = 1;  ///< Of a cell; in a projection, its area.
};

/// -1 without a projection.
inline int projectedAxis(const GridOptions& options) { return static_cast<int>(options.project) - 1; }

/// Throws unless the cells, the projection and the corners make sense in these dimensions.
void checkGridShape(const GridOptions& options, int dimensions);

/// `reach` bounds all kernels along the open axes, and `frame` is the tree's.
GridLayout layOutGrid(const GridOptions& options, const Box& box, const Space<double>& frame,
                      const Bounds<double>& reach, int ranks);

/// For each channel, the finest unit in which the amounts of all `points` add up to less than 2^126.
std::vector<FixedPoint> chooseUnits(const std::vector<double>& largestAmounts, i64 points);

/// What the result of `rank` says of the layout: all but its mass and its arrays.
Grid describeGrid(const GridLayout& layout, const GridOptions& options, int dimensions, int rank);

}  // namespace kith
