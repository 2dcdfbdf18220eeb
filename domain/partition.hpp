#pragma once

#include "domain/runtime.hpp"
#include "src/geometry/point_source.hpp"
#include "src/tree/curve_order.hpp"

namespace kith::KITH_BACKEND {

/// Splits space along the Hilbert curve so that ranks get equal shares of some points, however those lie.
///
/// A *cell* is a set of points with a global histogram of their keys. The first holds all points. A bin that a
/// boundary between ranks falls in becomes a cell, keyed in its own cube or, once its points coincide, by position.
class Partition {
 public:
  struct Cell {
    Cube cube;
    int bits = 0;
    i64 firstBin = 0;
    i64 firstPosition = 0;  ///< These two are for coincident points.
    i64 positionsPerBin = 1;
  };

  Partition() = default;

  /// `first` is the position of this rank's first point among all `total`. Sets `ranks` for each point. Collective.
  template <class Real>
  Partition(const Runtime& runtime, const PointSource<Real>& points, const Curve& curve, i64 first, i64 total,
            Buffer<u32>& ranks);

  /// Whether the points already lay in bricks or slabs of about equal count. They then stay, and `ranks` is not set.
  bool keepsPoints() const { return keepsPoints_; }

  /// The rank whose part of space holds each point.
  template <class Real>
  Buffer<u32> ranksOf(Device& device, const PointSource<Real>& points, i64 first) const;

 private:
  HilbertCurve hilbert_;
  bool keepsPoints_ = false;
  Buffer<Cell> cells_;
  Buffer<u32> bins_;  ///< A rank, or a flag and a cell.
};

}  // namespace kith::KITH_BACKEND
