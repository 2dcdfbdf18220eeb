#pragma once

#include "src/device/portable.hpp"

namespace kith {

/// The leading bits of a square. Squares are not negative, so a <= b implies leadingBits(a) <= leadingBits(b).
KITH_HOST_DEVICE KITH_INLINE u32 leadingBits(float square) { return bitCast<u32>(square); }
KITH_HOST_DEVICE KITH_INLINE u32 leadingBits(double square) { return bitCast<u64>(square) >> 32; }

}  // namespace kith
