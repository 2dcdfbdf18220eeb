// A sum that does not depend on the order of its terms, and needs no bound on them in advance.
#pragma once

#include "src/device/portable.hpp"

namespace kith {

/// All numbers are cut into *digits* of 32 bits, at the same powers of two. A sum adds up each digit by itself, as an
/// integer and with no carries. It keeps the highest digit of its largest term, and the next one or two. So what a term
/// adds to a kept digit depends on no other term, and neither does which digits are kept in the end.
///
/// A term is rounded to at most 2^-32 of the largest, or to 2^-64 of it if `Real` is double. There may be 2^32 terms.
/// All bytes of an empty sum are zero.
template <class Real>
class ReproducibleSum {
 public:
  KITH_HOST_DEVICE KITH_INLINE void add(double term) {
    double rest = term * powerOfTwo(-unitExponent());
    if (exponentOf(rest) >= kDigitBits - 1) {
      const int exponent = exponentOf(term);
      if (exponent > kBias) return noteNonFinite(term);
      raiseTo((exponent + 1 - kLowestUnit) / kDigitBits);
      rest = term * powerOfTwo(-unitExponent());
    }
    KITH_UNROLL
    for (int i = 0; i < kDigits; ++i) {
      // Adding this rounds to a whole number of the digit's units, and leaves that number in the lowest bits.
      const double shifter = 0x1.8p52 * powerOfTwo(-kDigitBits * i);
      const double shifted = settled(rest + shifter);
      digits_[i] += bitCast<i64>(shifted) - bitCast<i64>(shifter);
      rest -= settled(shifted - shifter);
    }
  }

  KITH_HOST_DEVICE KITH_INLINE void merge(ReproducibleSum other) {
    other.raiseTo(greater(level_, other.level_));
    raiseTo(other.level_);
    KITH_UNROLL
    for (int i = 0; i < kDigits; ++i) digits_[i] += other.digits_[i];
    infinities_ |= other.infinities_;
  }

  KITH_HOST_DEVICE KITH_INLINE double value() const {
    if (infinities_ == (kPositive | kNegative)) return notANumber<double>();
    if (infinities_ != 0) return infinities_ == kPositive ? infinity<double>() : -infinity<double>();
    double units = 0;
    KITH_UNROLL
    for (int i = kDigits - 1; i >= 0; --i) units = units * powerOfTwo(-kDigitBits) + static_cast<double>(digits_[i]);
    return units * powerOfTwo(unitExponent());
  }

 private:
  static constexpr int kDigits = sizeof(Real) == 4 ? 2 : 3;
  static constexpr int kDigitBits = 32;
  static constexpr int kLowestUnit = -974;  // so that terms from 2^-15 to 2^17 share their highest digit
  static constexpr int kBias = 1023;
  static constexpr u32 kPositive = 1;
  static constexpr u32 kNegative = 2;

  KITH_HOST_DEVICE KITH_INLINE static int exponentOf(double value) {
    return static_cast<int>(static_cast<u32>(bitCast<u64>(value) >> 32) >> 20 & 0x7ff) - kBias;
  }

  KITH_HOST_DEVICE KITH_INLINE static double powerOfTwo(int exponent) {
    return bitCast<double>(u64{static_cast<u32>(exponent + kBias) << 20} << 32);
  }

  /// Keeps the rounding of `value` in a user's program, whose compiler may be allowed to reorder arithmetic.
  KITH_HOST_DEVICE KITH_INLINE static double settled(double value) {
#if (defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__)) && !defined(__CUDA_ARCH__)
    const volatile double stored = value;
    return stored;
#else
    return value;
#endif
  }

  KITH_HOST_DEVICE KITH_INLINE int unitExponent() const { return kLowestUnit + kDigitBits * level_; }

  /// A NaN counts as both infinities.
  KITH_HOST_DEVICE KITH_INLINE void noteNonFinite(double term) {
    const u64 bits = bitCast<u64>(term);
    infinities_ |= bits << 12 != 0 ? kPositive | kNegative : bits >> 63 != 0 ? kNegative : kPositive;
  }

  KITH_HOST_DEVICE KITH_INLINE void raiseTo(int level) {
    const int steps = level - level_;
    KITH_UNROLL
    for (int i = kDigits - 1; i >= 0; --i) {
      i64 moved = 0;
      KITH_UNROLL
      for (int from = 0; from <= i; ++from) moved = from + steps == i ? digits_[from] : moved;
      digits_[i] = moved;
    }
    level_ = level;
  }

  i64 digits_[kDigits]{};  ///< The highest first.
  int level_ = 0;          ///< Which digit that is.
  u32 infinities_ = 0;
};

}  // namespace kith
