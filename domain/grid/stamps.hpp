// A *stamp* is one periodic image of a point's kernel, placed among the cells of a grid.
#pragma once

#include <cmath>

#include "domain/grid/layout.hpp"

namespace kith {

/// A kernel whose radius is more periods than this is spread evenly along that axis, which bounds its images.
inline constexpr int kMostPeriods = 2;

/// A place along an axis, in cells. Images of one point differ only in `cell` if the region is the whole box. So they
/// cut the kernel at the very same places, and no mass is lost at the box's faces.
struct CellPlace {
  double cell;    ///< A whole number, which may lie far outside the grid.
  double offset;  ///< From 0 to below 1.

  /// `start`, moved by any number of cells.
  KITH_HOST_DEVICE static CellPlace after(CellPlace start, double cells) {
    const double whole = std::floor(cells);
    const double offset = start.offset + (cells - whole);
    return offset < 1 ? CellPlace{start.cell + whole, offset} : CellPlace{start.cell + whole + 1, offset - 1};
  }

  /// From here to the low face of a cell.
  KITH_HOST_DEVICE double distanceTo(i64 face) const { return (static_cast<double>(face) - cell) - offset; }

  /// Those of `window` that lie within `radius`.
  KITH_HOST_DEVICE CellRange cellsWithin(double radius, CellRange window) const {
    const auto clipped = [&](double index) {
      return static_cast<i64>(
          lesser(greater(index, static_cast<double>(window.begin)), static_cast<double>(window.end)));
    };
    return {clipped(cell + std::floor(offset - radius)), clipped(cell + std::floor(offset + radius) + 1)};
  }
};

/// A length in cells, kept finite.
KITH_HOST_DEVICE inline double inCells(double length, const GridAxis& axis) {
  constexpr double kHuge = 0x1p900;
  return lesser(greater(length / axis.width, -kHuge), kHuge);
}

/// A kernel that is too small for the precision of a place becomes a point.
KITH_HOST_DEVICE inline double radiusInCells(double length, const GridAxis& axis) {
  const double radius = inCells(length, axis);
  return radius < 0x1p-40 ? 0 : radius;
}

/// Whether every cell along the axis gets the same share of a kernel, wherever that is.
KITH_HOST_DEVICE inline bool isSpreadEvenly(double radius, const GridAxis& axis) {
  return axis.period == 1 || (axis.period > 0 && radius > kMostPeriods * axis.period);
}

struct Stamp {
  CellPlace centre[kGridAxes];
  double length;
};

/// The images of one kernel that may reach the grid along one axis.
class Images {
 public:
  KITH_HOST_DEVICE Images(double coordinate, double length, const GridAxis& axis)
      : axis_(axis), radius_(radiusInCells(length, axis)), even_(isSpreadEvenly(radius_, axis)) {
    const double centre = inCells(coordinate - axis.low, axis);
    centre_ = CellPlace::after({0, 0}, centre);
    if (even_ || axis.period == 0) return;
    first_ = std::ceil((-1 - radius_ - centre) / axis.period);
    const double last = std::floor((static_cast<double>(axis.cells) + 1 + radius_ - centre) / axis.period);
    count_ = static_cast<int>(lesser(last - first_ + 1, 2.0 * kMostPeriods + 4));
  }

  /// Calls `visit(place, cells)` for each that does.
  template <class Visit>
  KITH_HOST_DEVICE void forEach(Visit visit) const {
    const CellRange all{0, axis_.cells};
    for (int image = 0; image < count_; ++image) {
      const CellPlace place = CellPlace::after(centre_, (first_ + image) * axis_.period);
      const CellRange cells = even_ ? all : place.cellsWithin(radius_, all);
      if (cells.size() > 0) visit(place, cells);
    }
  }

 private:
  const GridAxis& axis_;
  double radius_;
  bool even_;
  CellPlace centre_{};
  double first_ = 0;
  int count_ = 1;
};

/// Calls `visit(stamp, rank)` for each stamp of a kernel, and each rank whose planes it reaches.
template <class Real, class Visit>
KITH_HOST_DEVICE void forEachStamp(const GridLayout& layout, const Point<Real>& point, double length, Visit visit) {
  const Images alongX(point[0], length, layout.axes[0]);
  const Images alongY(point[1], length, layout.axes[1]);
  const Images alongZ(point[2], length, layout.axes[2]);
  alongX.forEach([&](CellPlace x, CellRange xCells) {
    alongY.forEach([&](CellPlace y, CellRange yCells) {
      alongZ.forEach([&](CellPlace z, CellRange /*zCells*/) {
        const CellRange planes = layout.split == 0 ? xCells : yCells;
        for (i64 plane = planes.begin; plane < planes.end;) {
          const i64 rank = layout.rankHolding(plane);
          visit(Stamp{{x, y, z}, length}, rank);
          plane = layout.planesOf(rank).end;
        }
      });
    });
  });
}

}  // namespace kith
