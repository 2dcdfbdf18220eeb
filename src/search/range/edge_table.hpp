#pragma once

#include "src/geometry/leading_bits.hpp"

namespace kith {

/// Tells how many edges lie below a square, with one look-up and one comparison. The leading bits of the square name a
/// *cell*, and no cell holds two edges. The first and the last cell take all squares beyond them.
template <class Real>
struct EdgeTable {
  struct alignas(2 * sizeof(Real)) Cell {
    Real edge;  ///< The first that is in this cell or a later one.
    u32 below;  ///< How many come before that.
  };

  const Cell* cells;
  u32 shift;
  u32 first;
  u32 last;

  KITH_HOST_DEVICE KITH_INLINE u32 edgesBelow(Real square) const {
    const Cell cell = cellOf(square);
    return cell.below + static_cast<u32>(square > cell.edge);
  }

  /// One less than that.
  KITH_HOST_DEVICE KITH_INLINE u32 binOf(Real square) const {
    const Cell cell = cellOf(square);
    return cell.below - static_cast<u32>(square <= cell.edge);
  }

  /// Clamping in this order is one instruction on recent GPUs.
  KITH_HOST_DEVICE KITH_INLINE Cell cellOf(Real square) const {
    const auto past = static_cast<int>((leadingBits(square) >> shift) - first);
    return cells[static_cast<u32>(greater(lesser(past, static_cast<int>(last - first)), 0))];
  }
};

}  // namespace kith
