#pragma once

#include "src/tree/tree_view.hpp"

namespace kith {

/// The bounds of some `lanes` of a leaf, as a team finds them.
template <class Team, class Real>
KITH_DEVICE KITH_INLINE Bounds<Real> boundLanes(const Team& team, const PointsView<Real>& points, u32 leaf, u32 lanes) {
  Bounds<Real> box{};
  forAxes(points.dimensions, [&](int axis) {
    typename Team::Lanes values;
    team.load(points.block(leaf) + axis * kWidth, values);
    box.low[axis] = team.minimum(values, lanes);
    box.high[axis] = team.maximum(values, lanes);
  });
  return box;
}

}  // namespace kith
