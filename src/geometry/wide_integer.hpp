// Integers of 128 bits, for exact sums.
#pragma once

#include "src/device/atomics.hpp"

namespace kith {

using i128 = __int128_t;
using u128 = __uint128_t;

namespace KITH_BACKEND::atomic {

/// Adds one half at a time, so the sum may be read only after all additions have ended.
KITH_DEVICE inline void addWide(i128* at, i128 value) {
  u64* const words = reinterpret_cast<u64*>(at);
  const auto low = static_cast<u64>(value);
  const u64 carry = add(words, low) + low < low ? 1 : 0;
  const u64 high = static_cast<u64>(value >> 64) + carry;
  if (high != 0) add(words + 1, high);
}

}  // namespace KITH_BACKEND::atomic
}  // namespace kith
