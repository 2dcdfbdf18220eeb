// A flat universe of cold matter and a cosmological constant. Units are Mpc/h, km/s and 1e10 Msun/h.
#pragma once

#include <cmath>
#include <numbers>

namespace nbody {

inline constexpr double kOmegaMatter = 0.3;
inline constexpr double kHubbleParameter = 0.7;
inline constexpr double kCriticalDensity = 27.7537;

/// By the midpoint rule.
template <class Function>
double integrate(double low, double high, Function function) {
  constexpr int kSteps = 4000;
  const double step = (high - low) / kSteps;
  double sum = 0;
  for (int i = 0; i < kSteps; ++i) sum += function(low + (i + 0.5) * step);
  return sum * step;
}

inline double hubbleRate(double a) { return 100 * std::sqrt(kOmegaMatter / (a * a * a) + 1 - kOmegaMatter); }

/// D(a), the linear growth of density contrast; 1 today.
inline double growth(double a) {
  const auto unscaled = [](double end) {
    return hubbleRate(end) * integrate(0, end, [](double x) { return std::pow(x * hubbleRate(x), -3); });
  };
  return unscaled(a) / unscaled(1);
}

/// a^2 dD/dt: the momentum, a v, of a particle whose displacement is D(a).
inline double growthMomentum(double a) {
  const double step = 1e-4 * a;
  return a * a * a * hubbleRate(a) * (growth(a + step) - growth(a - step)) / (2 * step);
}

/// The power spectrum, up to a factor, with the transfer function of Bardeen, Bond, Kaiser and Szalay.
inline double spectrumShape(double k) {
  const double q = k / (kOmegaMatter * kHubbleParameter);
  const double polynomial = 1 + 3.89 * q + std::pow(16.1 * q, 2) + std::pow(5.46 * q, 3) + std::pow(6.71 * q, 4);
  return std::pow(k, 0.96) * std::pow(std::log1p(2.34 * q) / (2.34 * q), 2) / std::sqrt(polynomial);
}

/// The factor that gives that shape a root mean square contrast of `sigma8` in spheres of radius 8.
inline double spectrumAmplitude(double sigma8) {
  const double variance = integrate(std::log(1e-4), std::log(1e2), [](double logK) {
    const double k = std::exp(logK);
    const double x = 8 * k;
    const double window = 3 * (std::sin(x) - x * std::cos(x)) / (x * x * x);
    return k * k * k * spectrumShape(k) * window * window / (2 * std::numbers::pi * std::numbers::pi);
  });
  return sigma8 * sigma8 / variance;
}

}  // namespace nbody
