#pragma once

#include "src/tree/curve_order.hpp"
#include "src/tree/point_blocks.hpp"

namespace kith::KITH_BACKEND {

/// One device's tree. "src/tree/tree_view.hpp" describes it.
template <class Real>
struct LocalTree {
  Curve curve;
  PointBlocks<Real> points;
  Buffer<Real> boxes;
  Buffer<u32> smallest;
  TreeView<Real> view{};
};

/// The points in order along `curve`, to as many bits as they need.
template <class Real>
PointBlocks<Real> sortIntoBlocks(Device& device, const PointSource<Real>& points, const Curve& curve);

template <class Real>
LocalTree<Real> buildTree(Device& device, const PointSource<Real>& points, const Curve& curve);

/// The bounds of some points, and the first of them that is not finite.
template <class Real>
struct Survey {
  Bounds<Real> bounds;
  u32 firstBad;
};

template <class Real>
Survey<Real> survey(Device& device, const PointSource<Real>& points);

/// The place of each point, by number.
template <class Real>
Buffer<u32> placesOf(Device& device, const PointsView<Real>& points) {
  Buffer<u32> places(device, points.count);
  forEach(device, points.count,
          [points, out = places.data()] KITH_DEVICE(i64 place) { out[points.numbers[place]] = place; });
  return places;
}

}  // namespace kith::KITH_BACKEND
