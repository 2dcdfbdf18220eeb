#pragma once

#include <cmath>

#include "kith/arrays.hpp"
#include "src/geometry/metric.hpp"

namespace kith {

/// Brings `x` into [low, high], which is [0, period) or [-period / 2, period / 2]. Only the last step can round.
template <class Real>
KITH_HOST_DEVICE __attribute__((noinline)) Real wrapInto(Real x, Real low, Real high, Real period) {
  x = std::fmod(x, period);
  if (x < low) x += period;
  if (x > high) x -= period;
  return x == period ? 0 : x;
}

/// Reads strided coordinates in executor memory, and wraps them into the periodic box as it does so.
template <class Real>
struct PointSource {
  const char* axes[kMaxAxes]{};
  i64 strides[kMaxAxes]{};
  i64 count = 0;
  Space<Real> space{};
  u32 wrappedAxes = 0;  ///< A bit for each axis on which some coordinate must be wrapped into the frame.

  static PointSource of(const Points& points, const Space<Real>& space) {
    PointSource source{.count = points.count, .space = space};
    for (int axis = 0; axis < points.dimensions; ++axis) {
      source.axes[axis] = static_cast<const char*>(points.axes[axis]);
      source.strides[axis] = points.strides[axis];
    }
    return source;
  }

  /// Rows of `width` values that start with the coordinates.
  static PointSource rows(const Real* first, i64 count, i64 width, const Space<Real>& space) {
    return of(Points::strided(first, count, width * static_cast<i64>(sizeof(Real)), space.dimensions), space);
  }

  PointSource slice(i64 begin, i64 end) const {
    PointSource some = *this;
    for (int axis = 0; axis < space.dimensions; ++axis) some.axes[axis] += begin * strides[axis];
    some.count = end - begin;
    return some;
  }

  /// Hides the cache misses of a gather on the CPU. Unless it is inlined at once, GCC drops the call as useless.
  KITH_HOST_DEVICE KITH_INLINE void prefetch([[maybe_unused]] i64 i) const {
#ifndef __CUDA_ARCH__
    for (int axis = 0; axis < space.dimensions; ++axis) __builtin_prefetch(axes[axis] + i * strides[axis]);
#endif
  }

  KITH_HOST_DEVICE Point<Real> operator()(i64 i) const {
    Point<Real> point{};
    forAxes(space.dimensions,
            [&](int axis) { point[axis] = *reinterpret_cast<const Real*>(axes[axis] + i * strides[axis]); });
    if (wrappedAxes == 0) return point;
    forAxes(space.dimensions, [&](int axis) {
      const Real x = point[axis];
      const Real low = space.frame.low[axis];
      const Real high = space.frame.high[axis];
      if ((wrappedAxes >> axis & 1) && (x < low || x > high || x == space.period[axis])) {
        point[axis] = wrapInto(x, low, high, space.period[axis]);
      }
    });
    return point;
  }
};

}  // namespace kith
