#pragma once

#include "src/device/executor.hpp"
#include "src/geometry/hilbert.hpp"

namespace kith::KITH_BACKEND {

/// The bounds of many sets of points at once, held as integers that only ever fall, so that atomic minima and a
/// minimum across ranks both widen them.
struct CellBounds {
  i64* words;
  int dimensions;

  KITH_HOST_DEVICE static i64 wordsPerCell(int dimensions) { return i64{2} * dimensions; }

  /// The words of `cells` empty sets.
  static Buffer<i64> storage(Device& device, i64 cells, int dimensions) {
    return tabulate<i64>(device, cells * wordsPerCell(dimensions), [] KITH_DEVICE(i64) { return 0x7fffffffffffffff; });
  }

  template <class Real>
  KITH_DEVICE void include(i64 cell, const Point<Real>& point) const {
    i64* const ofCell = words + cell * wordsPerCell(dimensions);
    forAxes(dimensions, [&](int axis) {
      const i64 word = reorder(bitCast<i64>(static_cast<double>(point[axis])));
      atomic::lower(ofCell + axis, word);
      atomic::lower(ofCell + dimensions + axis, ~word);
    });
  }

  KITH_HOST_DEVICE Cube cube(i64 cell) const {
    const i64* const ofCell = words + cell * wordsPerCell(dimensions);
    Bounds<double> bounds{};
    forAxes(dimensions, [&](int axis) {
      bounds.low[axis] = bitCast<double>(reorder(ofCell[axis]));
      bounds.high[axis] = bitCast<double>(reorder(~ofCell[dimensions + axis]));
    });
    return Cube::around(bounds, dimensions);
  }

 private:
  /// Makes the bits of doubles compare as the doubles do. Its own inverse.
  KITH_HOST_DEVICE static i64 reorder(i64 bits) { return bits < 0 ? bits ^ 0x7fffffffffffffff : bits; }
};

}  // namespace kith::KITH_BACKEND
