// The options and the result of `Tree::grid`. docs/grids.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kith/queries.hpp"

namespace kith {

/// The axis to look along. x, y and z are the points' first, second and third.
enum class Projection { none, x, y, z };

/// For `Tree::grid`.
struct GridOptions {
  std::vector<std::int64_t> cells;        ///< One count for all axes, or one for each that is not projected.
  Projection project = Projection::none;  ///< With an axis, the result is mass over area.

  /// The corners of the region: one value for all axes, or one for each. It may lie across a periodic face. Without
  /// them, or from minus to plus infinity, it takes the box along a periodic axis and all kernels along an open one.
  std::vector<double> low;
  std::vector<double> high;  ///< The upper corner, given in the same way as `low`.

  // Each point's kernel, as in `DensityOptions`.
  std::int64_t k = DensityOptions{}.k;
  bool weighted = false;
  std::optional<double> length;
  Field lengths;
  SphKernel kernel = SphKernel::cubic_spline;
  double gaussian_cutoff = DensityOptions{}.gaussian_cutoff;

  Field masses;  ///< By default, 1.
  Field field;   ///< Values to average in each cell.
};

/// This rank's *planes* of a grid, which are consecutive along its first axis. A rank may have none.
struct Grid {
  std::vector<std::int64_t> shape;  ///< Of the whole grid, without the projected axis.
  std::vector<double> low;          ///< The lower corner of the region, on all axes.
  std::vector<double> high;         ///< Its upper corner.
  std::int64_t first_plane = 0;     ///< The index of this rank's first plane in the whole grid.
  std::int64_t planes = 0;          ///< How many this rank has.
  double mass = 0;                  ///< The mass in the whole grid.

  // Both are float64, with a row for each cell. The last axis varies fastest.
  Array densities;  ///< The mass in the cell over its volume or, in a projection, its area.
  Array means;      ///< Of the field, weighted by that mass; NaN in a cell that has none.
};

}  // namespace kith
