// Sums that do not depend on their order: terms are rounded to integers once, and added exactly.
#pragma once

#include <cmath>

#include "src/geometry/wide_integer.hpp"

namespace kith {

KITH_HOST_DEVICE inline double toDouble(i128 value) {
  const u128 size = value < 0 ? -static_cast<u128>(value) : value;
  const double rounded =
      fused(static_cast<double>(static_cast<u64>(size >> 64)), 0x1p64, static_cast<double>(static_cast<u64>(size)));
  return value < 0 ? -rounded : rounded;
}

/// Counts in units of a power of two.
struct FixedPoint {
  int exponent = 0;

  /// The finest unit in which no term up to `largest` in magnitude takes more than `bits` bits.
  KITH_HOST_DEVICE static FixedPoint holding(double largest, int bits) {
    int exponent = 0;
    std::frexp(largest, &exponent);
    return {exponent - bits};
  }

  /// `value` in units, rounded toward zero.
  KITH_HOST_DEVICE i128 count(double value) const {
    const double units = std::ldexp(magnitude(value), -exponent);
    const auto high = static_cast<u64>(units * 0x1p-64);
    const auto low = static_cast<u64>(fused(static_cast<double>(high), -0x1p64, units));
    const auto size = static_cast<i128>(static_cast<u128>(high) << 64 | low);
    return value < 0 ? -size : size;
  }

  KITH_HOST_DEVICE double value(i128 units) const { return std::ldexp(toDouble(units), exponent); }
};

}  // namespace kith
