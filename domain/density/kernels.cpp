#include "domain/density/kernels.hpp"

#include <array>

#include "src/geometry/ball.hpp"

namespace kith {
namespace {

/// (1 - u)^power times a cubic.
struct Polynomial {
  int power;
  std::array<double, 4> cubic{1};
};

/// The Wendland functions have a form of their own in one dimension.
Polynomial polynomialOf(SphKernel kernel, bool onLine) {
  if (kernel == SphKernel::wendland_c2) return onLine ? Polynomial{3, {1, 3}} : Polynomial{4, {1, 4}};
  if (kernel == SphKernel::wendland_c4) return onLine ? Polynomial{5, {1, 5, 8}} : Polynomial{6, {1, 6, 35.0 / 3}};
  if (kernel == SphKernel::wendland_c6) return onLine ? Polynomial{7, {1, 7, 19, 21}} : Polynomial{8, {1, 8, 25, 32}};
  return {kernel == SphKernel::quadratic ? 2 : kernel == SphKernel::linear ? 1 : 0};
}

/// The mean of u^degree (1 - u)^power over the unit ball.
double meanOverBall(int degree, int power, int dimensions) {
  double mean = static_cast<double>(dimensions) / (dimensions + degree);
  for (int i = 1; i <= power; ++i) mean *= static_cast<double>(i) / (dimensions + degree + i);
  return mean;
}

/// The same for e^(-decay u^2), by the series of the incomplete gamma function.
double meanOfGaussian(double decay, int dimensions) {
  double sum = 0;
  double term = 1;
  for (int n = 1; sum + term > sum; ++n) {
    sum += term;
    term *= decay / (dimensions / 2.0 + n);
  }
  return exponential(-decay) * sum;
}

}  // namespace

template <class Real>
KernelShape<Real> shapeOf(SphKernel kernel, int dimensions, double gaussianCutoff) {
  using Form = typename KernelShape<Real>::Form;
  KernelShape<Real> shape{};
  double mean = 0;
  if (kernel == SphKernel::cubic_spline) {
    // It is 2 (1 - u)^3, less (1 - 2 u)^3 in the inner half.
    shape.form = Form::spline;
    mean = meanOverBall(0, 3, dimensions) * (2 - 1.0 / (1 << dimensions));
  } else if (kernel == SphKernel::gaussian) {
    shape.form = Form::gaussian;
    shape.decay = static_cast<Real>(gaussianCutoff * gaussianCutoff / 2);
    mean = meanOfGaussian(shape.decay, dimensions);
  } else {
    const auto [power, cubic] = polynomialOf(kernel, dimensions == 1);
    shape.form = Form::polynomial;
    shape.power = power;
    for (int n = 0; n < 4; ++n) {
      shape.cubic[n] = static_cast<Real>(cubic[n]);
      shape.slopeCubic[n] = static_cast<Real>((n < 3 ? (n + 1) * cubic[n + 1] : 0) - (n + power) * cubic[n]);
      mean += cubic[n] * meanOverBall(n, power, dimensions);
    }
  }
  shape.volume = mean * unitBallVolume(dimensions);
  return shape;
}

template <class Real>
double ownWeight(const KernelShape<Real>& shape, int dimensions) {
  return unitBallVolume(dimensions) / shape.volume;
}

KITH_INSTANTIATE(shapeOf);
KITH_INSTANTIATE(ownWeight);

}  // namespace kith
