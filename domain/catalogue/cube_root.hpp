#pragma once

#include <cmath>

#include "src/device/portable.hpp"

namespace kith::KITH_BACKEND {

/// The largest number whose rounded cube is at most `value`. Unlike the maths libraries' roots, this is the same on the
/// CPU and the GPU, and never falls as `value` rises.
KITH_DEVICE inline double cubeRoot(double value) {
  if (!(value > 0)) return 0;
  if (value == infinity<double>()) return value;
  int exponent = 0;
  std::frexp(value, &exponent);
  const double scaled = std::ldexp(value, -3 * (exponent / 3));  // so that no cube overflows or underflows
  const auto cubeOf = [](u64 bits) { return bitCast<double>(bits) * bitCast<double>(bits) * bitCast<double>(bits); };
  auto root = bitCast<u64>(std::cbrt(scaled));
  while (cubeOf(root + 1) <= scaled) ++root;
  while (cubeOf(root) > scaled) --root;
  return std::ldexp(bitCast<double>(root), exponent / 3);
}

}  // namespace kith::KITH_BACKEND
