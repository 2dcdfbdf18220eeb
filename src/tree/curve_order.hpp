#pragma once

#include "src/device/buffer.hpp"
#include "src/geometry/hilbert.hpp"
#include "src/geometry/point_source.hpp"
#include "src/tree/tree_view.hpp"

namespace kith::KITH_BACKEND {

/// A run of equal keys that is longer than this slows searches badly, unless it is sorted further.
inline constexpr int kLongRun = 48 * kWidth;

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

/// `curve` with about the fewest bits that give the points distinct keys. Every 8 bits saved is a pass of the sort.
template <class Real>
Curve fitCurve(Device& device, const PointSource<Real>& points, Curve curve);

/// The order of the points along the curve. A run of equal keys that is longer than a leaf is keyed again inside its
/// own bounding cube, until the keys differ. Coincident points keep the order in which they were given.
template <class Real>
Buffer<u32> curveOrder(Device& device, const PointSource<Real>& points, const Curve& curve);

}  // namespace kith::KITH_BACKEND
