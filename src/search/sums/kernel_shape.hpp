// Smoothing kernels, in plain arithmetic that the CPU and the GPU round alike.
#pragma once

#include "src/device/portable.hpp"

namespace kith {

/// e^x to a few units in the last place, for -87 < x <= 0.
template <class Real>
KITH_HOST_DEVICE KITH_INLINE Real exponential(Real x) {
  const int halvings = static_cast<int>(Real{0.5} - x * static_cast<Real>(1.4426950408889634));
  // The first part of ln 2 has so few bits that its product is exact.
  const auto count = static_cast<Real>(halvings);
  const Real rest = (x + count * Real{0.693359375}) + count * static_cast<Real>(-2.1219444005469058277e-4);
  Real sum = 1;
  KITH_UNROLL
  for (int power = sizeof(Real) == 4 ? 7 : 13; power > 0; --power)
    sum = 1 + sum * rest * (1 / static_cast<Real>(power));
  return sum * bitCast<float>(static_cast<u32>(127 - halvings) << 23);
}

/// A kernel as a function of u = r / h, for u from 0 to 1. It is 1 at u = 0.
template <class Real>
struct KernelShape {
  enum class Form {
    polynomial,  ///< (1 - u)^power times a cubic.
    spline,
    gaussian,  ///< Alone of them, it counts a neighbour at exactly u = 1.
  };

  Form form;
  int power;
  Real cubic[4];
  Real slopeCubic[4];  ///< The slope is (1 - u)^(power - 1) times this.
  Real decay;          ///< The Gaussian is e^(-decay u^2).
  double volume;       ///< The integral of `value` over the ball u < 1.

  KITH_HOST_DEVICE KITH_INLINE bool includesEdge() const { return form == Form::gaussian; }

  KITH_HOST_DEVICE KITH_INLINE Real value(Real u) const {
    const Real v = atLeastZero(1 - u);
    if (form == Form::spline) return 2 * v * v * v - inner(u) * inner(u) * inner(u);
    if (form == Form::gaussian) return exponential(-decay * u * u);
    return product(cubic, u, v, power);
  }

  KITH_HOST_DEVICE KITH_INLINE Real slope(Real u) const {
    const Real v = atLeastZero(1 - u);
    if (form == Form::spline) return -6 * lesser(u, v) * (v + inner(u));
    if (form == Form::gaussian) return -2 * decay * u * exponential(-decay * u * u);
    return product(slopeCubic, u, v, power - 1);
  }

 private:
  /// With no branch, which a CPU could not predict.
  KITH_HOST_DEVICE KITH_INLINE static Real atLeastZero(Real x) {
    return KITH_EITHER((x + magnitude(x)) / 2, greater(x, Real{0}));
  }

  /// The spline's second piece, which ends at u = 1/2.
  KITH_HOST_DEVICE KITH_INLINE static Real inner(Real u) { return atLeastZero(1 - 2 * u); }

  KITH_HOST_DEVICE KITH_INLINE static Real product(const Real (&factors)[4], Real u, Real v, int power) {
    const Real v2 = v * v;
    const Real v4 = v2 * v2;
    Real result = factors[0] + u * (factors[1] + u * (factors[2] + u * factors[3]));
    if ((power & 1) != 0) result *= v;
    if ((power & 2) != 0) result *= v2;
    if ((power & 4) != 0) result *= v4;
    if ((power & 8) != 0) result *= v4 * v4;
    return result;
  }
};

}  // namespace kith
