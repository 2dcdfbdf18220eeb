#include "domain/input/frame.hpp"

#include <cmath>
#include <vector>

#include "support/require.hpp"

namespace kith {

void uniteOverRanks(comm::Communicator& comm, std::span<Bounds<double>> boxes) {
  std::vector<double> lows;
  for (const Bounds<double>& box : boxes) {
    for (int axis = 0; axis < kMaxAxes; ++axis) lows.insert(lows.end(), {box.low[axis], -box.high[axis]});
  }
  comm.allReduce(lows, comm::Reduction::min);
  auto next = lows.begin();
  for (Bounds<double>& box : boxes) {
    for (int axis = 0; axis < kMaxAxes; ++axis) {
      box.low[axis] = *next++;
      box.high[axis] = -*next++;
    }
  }
}

Space<double> chooseSpace(const Box& box, PointKind kind, const Bounds<double>& bounds) {
  Space<double> space{.dimensions = kind.dimensions};
  bool anyNegative = false;
  bool allCentred = true;
  for (int axis = 0; axis < kMaxAxes; ++axis) {
    const double given = axis < kind.dimensions ? box.lengths[axis] : 0;
    const double length = kind.type == Scalar::float32 ? static_cast<float>(given) : given;
    space.period[axis] = length > 0 ? length : infinity<double>();
    space.frame.high[axis] = length;
    if (length == 0) continue;
    anyNegative |= bounds.low[axis] < 0;
    allCentred &= bounds.low[axis] >= -length / 2 && bounds.high[axis] <= length / 2;
  }
  if (anyNegative && allCentred) {
    for (int axis = 0; axis < kMaxAxes; ++axis) space.frame.low[axis] = -(space.frame.high[axis] /= 2);
  }
  return space;
}

u32 wrapBounds(Bounds<double>& bounds, const Space<double>& space) {
  u32 wrapped = 0;
  for (int axis = 0; axis < space.dimensions; ++axis) {
    const bool inside = bounds.low[axis] >= space.frame.low[axis] && bounds.high[axis] <= space.frame.high[axis] &&
                        bounds.high[axis] != space.period[axis];
    if (inside || std::isinf(space.period[axis])) continue;
    wrapped |= 1U << axis;
    bounds.low[axis] = space.frame.low[axis];
    bounds.high[axis] = space.frame.high[axis];
  }
  return wrapped;
}

bool squareFits(const Point<double>& extent, int dimensions, Scalar type) {
  if (type == Scalar::float64) return isFinite(sumSquares(dimensions, [&](int axis) { return extent[axis]; }));
  return isFinite(sumSquares(dimensions, [&](int axis) { return static_cast<float>(extent[axis]); }));
}

void checkExtent(const Bounds<double>& first, const Bounds<double>& second, const Space<double>& space, Scalar type) {
  Point<double> extent{};
  double widest = 0;
  for (int axis = 0; axis < space.dimensions; ++axis) {
    const double direct = greater(first.high[axis], second.high[axis]) - lesser(first.low[axis], second.low[axis]);
    extent[axis] = greater(lesser(direct, space.period[axis] / 2), 0.0);
    widest = greater(widest, extent[axis]);
  }
  require(squareFits(extent, space.dimensions, type),
          "the points span {:.3g}, so squared distances would overflow {}; use {}", widest, nameOf(type),
          type == Scalar::float32 ? "double precision" : "a larger unit of length");
}

}  // namespace kith
