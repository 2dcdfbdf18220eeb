// How a pair of points in three dimensions lies to a line of sight. docs/pair-counts.md defines each rounding.
#pragma once

#include "src/geometry/metric.hpp"

namespace kith {

/// The line of sight, and the second coordinate of the bins. The first is r_p with pi, and s with mu.
enum class SightKind { axisPi, axisMu, midpointPi, midpointMu };

/// The squares of a pair's first coordinate, and of pi.
template <class Real>
struct Separation {
  Real first;
  Real along;
};

/// The square of mu, which is 0 for points that coincide.
template <class Real>
KITH_HOST_DEVICE KITH_INLINE Real muSquared(Separation<Real> pair) {
  return lesser(pair.along / (pair.first > 0 ? pair.first : 1), Real{1});
}

/// Measures a pair of turned points.
template <SightKind Kind, bool Wrap>
struct SightMeasure {
  template <class Real>
  KITH_HOST_DEVICE KITH_INLINE static Separation<Real> of(const Point<Real>& a, const Point<Real>& b,
                                                          const Point<Real>& period) {
    const auto side = [&](int axis) { return axisDistance<Wrap>(a[axis], b[axis], period[axis]); };
    if constexpr (Kind == SightKind::axisPi) {
      return {sumSquares(2, side), side(2) * side(2)};
    } else if constexpr (Kind == SightKind::axisMu) {
      return {sumSquares(3, side), side(3) * side(3)};
    } else {
      constexpr auto kLeastNormal = static_cast<Real>(sizeof(Real) == 4 ? 0x1p-126 : 0x1p-1022);
      const auto apart = [&](int axis) { return a[axis] - b[axis]; };
      const auto line = [&](int axis) { return a[axis] + b[axis]; };
      const Real square = sumSquares(3, apart);
      const Real lineSquare = sumSquares(3, line);
      const Real dot = fused(apart(2), line(2), fused(apart(1), line(1), apart(0) * line(0)));
      // A pair that is centred on the observer has no line of sight, and counts as lying across it.
      const Real share = dot / (lineSquare >= kLeastNormal ? lineSquare : infinity<Real>());
      if constexpr (Kind == SightKind::midpointMu) return {square, share * dot};
      // The difference of two squares would lose a small r_p beside a large pi.
      const Real across = sumSquares(3, [&](int axis) { return fused(-share, line(axis), apart(axis)); });
      return {lesser(across, square), share * dot};
    }
  }
};

/// A line of sight, and the region around a point that holds all its partners.
///
/// Points are *turned* as they are loaded, so that no inner loop has to ask which axis is the line of sight. In bins of
/// pi it becomes the third axis. In bins of mu the axes keep the metric's order, and it is repeated as a fourth.
template <class Real>
struct Sight {
  static constexpr int kAxes = 4;

  SightKind kind;
  int axes[kAxes];    ///< The axis that each turned one is.
  Space<Real> space;  ///< Turned.
  Real core;          ///< No pair whose squared distance is at most this is in a bin...
  Real reach;         ///< ...nor any whose squared distance is more than this.
  Real across;        ///< Limits on the first two turned axes together, and on the third. They may be infinite.
  Real along;

  KITH_HOST_DEVICE KITH_INLINE bool hasMu() const { return kind == SightKind::axisMu || kind == SightKind::midpointMu; }

  /// An item of a block of points, or of the corners of boxes.
  KITH_HOST_DEVICE KITH_INLINE Point<Real> turn(const Real* item, int stride) const {
    Point<Real> point{};
    forAxes(kAxes, [&](int axis) { point[axis] = item[axes[axis] * stride]; });
    return point;
  }

  /// Whether a point of one turned box and a point of the other may be in a bin.
  KITH_HOST_DEVICE KITH_INLINE bool reaches(const Bounds<Real>& a, const Bounds<Real>& b) const {
    const auto gap = [&](int axis) {
      return axisGap<true>(a.low[axis], a.high[axis], b.low[axis], b.high[axis], space.period[axis]);
    };
    return (sumSquares(3, gap) <= reach) & (sumSquares(2, gap) <= across) & (gap(2) * gap(2) <= along);
  }

  /// Whether all of a box is too near a point for any bin.
  KITH_HOST_DEVICE KITH_INLINE bool isInCore(const Point<Real>& point, const Bounds<Real>& box) const {
    return sumSquares(3, [&](int axis) {
             return axisSpan<true>(point[axis], box.low[axis], box.high[axis], space.period[axis]);
           }) <= core;
  }

  /// Whether points in a box may have partners across a periodic face.
  KITH_HOST_DEVICE KITH_INLINE bool wraps(const Bounds<Real>& box) const {
    return reach >= clearanceSquared(box, space, 3);
  }

  /// Calls `body` with the `SightMeasure` for this kind. A midpoint's line of sight is never in a periodic box.
  template <class Body>
  KITH_HOST_DEVICE KITH_INLINE void withMeasure(bool wrap, Body body) const {
    if (kind == SightKind::axisPi) {
      wrap ? body(SightMeasure<SightKind::axisPi, true>()) : body(SightMeasure<SightKind::axisPi, false>());
    } else if (kind == SightKind::axisMu) {
      wrap ? body(SightMeasure<SightKind::axisMu, true>()) : body(SightMeasure<SightKind::axisMu, false>());
    } else if (kind == SightKind::midpointPi) {
      body(SightMeasure<SightKind::midpointPi, false>());
    } else {
      body(SightMeasure<SightKind::midpointMu, false>());
    }
  }
};

}  // namespace kith
