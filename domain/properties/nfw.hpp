// The concentration c of the Navarro-Frenk-White profile that matches a measurement.
#pragma once

#include <numbers>

#include "src/device/portable.hpp"

namespace kith::nfw {

/// Of a number from 1 on. Unlike the maths libraries' logarithms, this is the same on the CPU and the GPU.
KITH_HOST_DEVICE inline double logarithm(double value) {
  const i64 exponent = (bitCast<i64>(value * std::numbers::sqrt2) >> 52) - 1023;
  const auto nearOne = bitCast<double>(bitCast<i64>(value) - (exponent << 52));
  const double s = (nearOne - 1) / (nearOne + 1);  // at most 0.18, and the logarithm is 2 artanh(s)
  double series = 0;
  KITH_UNROLL
  for (int power = 15; power > 0; power -= 2) series = series * (s * s) + 1.0 / power;
  return static_cast<double>(exponent) * std::numbers::ln2 + 2 * s * series;
}

/// In proportion to the mass inside `x` scale radii.
KITH_HOST_DEVICE inline double massInside(double x) { return logarithm(1 + x) - x / (1 + x); }

/// The c at which `rising(c)` equals `target`, to ten digits, or NaN if it is not from 0.1 to 10000.
template <class Rising>
KITH_HOST_DEVICE double solve(Rising rising, double target) {
  double low = 0.1;
  double high = 1e4;
  if (!(target >= rising(low) && target <= rising(high))) return notANumber<double>();
  for (int step = 0; step < 37; ++step) {
    const double middle = squareRoot(low * high);
    (rising(middle) < target ? low : high) = middle;
  }
  return squareRoot(low * high);
}

/// A sphere is weighed at this many equal steps in radius, the last of which is its own.
inline constexpr int kSteps = 16;

/// From the masses inside those radii. Their mean share of the last fixes the mean radius of the sphere's mass.
KITH_HOST_DEVICE inline double concentrationOfSphere(const double* masses) {
  double measured = 0;
  for (int step = 0; step < kSteps; ++step) measured += masses[step];
  const auto expected = [](double c) {
    double sum = 0;
    for (int step = 1; step <= kSteps; ++step) sum += massInside(c * step / kSteps);
    return sum / massInside(c);
  };
  return solve(expected, measured / masses[kSteps - 1]);
}

/// From the mean density inside the radius of the greatest circular velocity, over that inside the halo's edge.
KITH_HOST_DEVICE inline double concentrationOfPeak(double contrast) {
  constexpr double kPeak = 2.162581587064609;  // where the circular velocity is greatest, in scale radii
  const auto volumePerMass = [](double x) { return x * x * x / massInside(x); };
  return solve(volumePerMass, contrast * volumePerMass(kPeak));
}

}  // namespace kith::nfw
