// The *frame* is the range that periodic coordinates are wrapped into. All ranks choose it alike, from global bounds.
#pragma once

#include "domain/input/checks.hpp"

namespace kith {

/// Replaces each of a few boxes with the bounds of that box on all ranks. Collective.
void uniteOverRanks(comm::Communicator& comm, std::span<Bounds<double>> boxes);

/// Periodic axes span [0, L), unless that would move points that all lie in [-L/2, L/2]: shifting would cost them bits.
Space<double> chooseSpace(const Box& box, PointKind kind, const Bounds<double>& bounds);

/// Returns a bit for each periodic axis on which `bounds` leave the frame, and sets the bounds there to the frame.
u32 wrapBounds(Bounds<double>& bounds, const Space<double>& space);

/// Whether the squared length of `extent` is finite in the precision of `type`.
bool squareFits(const Point<double>& extent, int dimensions, Scalar type);

/// Refuses two sets of points between which a squared distance could overflow.
void checkExtent(const Bounds<double>& first, const Bounds<double>& second, const Space<double>& space, Scalar type);

template <class To, class From>
Point<To> convert(const Point<From>& point) {
  Point<To> result;
  for (int axis = 0; axis < kMaxAxes; ++axis) result[axis] = static_cast<To>(point[axis]);
  return result;
}

template <class To, class From>
Bounds<To> convert(const Bounds<From>& bounds) {
  return {convert<To>(bounds.low), convert<To>(bounds.high)};
}

template <class To, class From>
Space<To> convert(const Space<From>& space) {
  return {space.dimensions, convert<To>(space.period), convert<To>(space.frame)};
}

/// The *limit* that squared distances are compared with: a length rounded to the points' precision, then squared in it.
template <class Real>
KITH_HOST_DEVICE Real limitOf(double length) {
  return static_cast<Real>(length) * static_cast<Real>(length);
}

}  // namespace kith
