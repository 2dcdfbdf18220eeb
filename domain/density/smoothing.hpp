#pragma once

#include "kith/queries.hpp"
#include "src/geometry/ball.hpp"

namespace kith::KITH_BACKEND {

/// An SPH kernel of u = r / h, which is zero from u = 1.
struct Smoothing {
  SphKernel kernel;
  int dimensions;

  KITH_DEVICE double shape(double u) const {
    const double v = 1 - u;
    if (kernel == SphKernel::cubic_spline) return u < 0.5 ? 1 - 6 * u * u * v : 2 * v * v * v;
    return dimensions == 1 ? v * v * v * (1 + 3 * u) : v * v * v * v * (1 + 4 * u);
  }

  /// The integral of `shape` over space. Each shape is a sum of terms (a - u)^power that end at u = a.
  double volume() const {
    const auto term = [&](double a, int power) {
      double integral = unitBallVolume(dimensions);
      for (int i = 1; i <= power; ++i) integral *= a * i / (dimensions + i);
      for (int i = 0; i < dimensions; ++i) integral *= a;
      return integral;
    };
    if (kernel == SphKernel::cubic_spline) return 2 * term(1, 3) - 8 * term(0.5, 3);
    return dimensions == 1 ? 4 * term(1, 3) - 3 * term(1, 4) : 5 * term(1, 4) - 4 * term(1, 5);
  }
};

}  // namespace kith::KITH_BACKEND
