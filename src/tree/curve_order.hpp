#pragma once

#include "src/device/buffer.hpp"
#include "src/geometry/hilbert.hpp"
#include "src/geometry/point_source.hpp"

namespace kith::KITH_BACKEND {

/// A Hilbert curve through a cube, followed to `bits` bits.
struct Curve {
  HilbertCurve hilbert;
  Cube cube;
  int bits = 0;

  template <class Real>
  KITH_HOST_DEVICE u64 key(const Point<Real>& point) const {
    return hilbert.key(point, cube, bits);
  }
};

/// `curve` with about as few bits as will part the points. Every 8 bits saved is a pass of the sort.
template <class Real>
Curve fitCurve(Device& device, const PointSource<Real>& points, Curve curve);

/// The points' numbers in order along the curve. Runs of equal keys longer than a leaf are keyed again inside their own
/// cube until they part, so no distribution defeats the keys. Coincident points stay in order of number.
template <class Real>
Buffer<u32> curveOrder(Device& device, const PointSource<Real>& points, const Curve& curve);

}  // namespace kith::KITH_BACKEND
