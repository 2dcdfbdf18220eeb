#include "src/geometry/reproducible_sum.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "src/search/sums/kernel_shape.hpp"

namespace kith {
namespace {

template <class Real>
double sumOf(const std::vector<double>& terms, std::size_t parts = 1) {
  std::vector<ReproducibleSum<Real>> sums(parts);
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i % parts].add(terms[i]);
  for (std::size_t i = 1; i < parts; ++i) sums[0].merge(sums[i]);
  return sums[0].value();
}

template <class Real>
void expectAnyOrderToBeAccurate(double precision) {
  std::mt19937 random(1);  // NOLINT: a fixed seed
  for (int trial = 0; trial < 2000; ++trial) {
    const int top = std::uniform_int_distribution(-800, 1000)(random);
    const int spread = 1 << trial % 8;
    std::vector<double> terms(40);
    long double exact = 0;
    double largest = 0;
    for (double& term : terms) {
      // Few bits make many terms fall halfway between two units.
      const double digits = trial % 3 == 0 ? std::uniform_int_distribution(-3, 3)(random)
                                           : std::uniform_real_distribution(-1.0, 1.0)(random);
      term = std::ldexp(digits, top - std::uniform_int_distribution(0, spread)(random));
      exact += term;
      largest = std::max(largest, std::abs(term));
    }
    const double sum = sumOf<Real>(terms);
    ASSERT_LE(std::abs(sum - exact), 40 * precision * largest + 0x1p-52 * std::abs(exact));
    for (const std::size_t parts : {1, 2, 7, 40}) {
      std::ranges::shuffle(terms, random);
      ASSERT_EQ(sumOf<Real>(terms, parts), sum);
    }
  }
}

TEST(ReproducibleSum, IsTheSameInAnyOrderAndAnyParts) {
  expectAnyOrderToBeAccurate<float>(0x1p-32);
  expectAnyOrderToBeAccurate<double>(0x1p-57);  // of which most is the reference's own rounding
}

TEST(ReproducibleSum, TakesExtremeTerms) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kMost = std::numeric_limits<double>::max();
  EXPECT_EQ(sumOf<float>({}), 0);
  EXPECT_EQ(sumOf<double>({kMost, 1, kMost, -kMost}), kMost);
  EXPECT_EQ(sumOf<double>({1e-280, 0, -0.0}), 1e-280);
  EXPECT_EQ(sumOf<float>({1, kInfinity, 2}, 2), kInfinity);
  EXPECT_EQ(sumOf<float>({-kInfinity, 1e300}), -kInfinity);
  EXPECT_TRUE(std::isnan(sumOf<float>({kInfinity, -kInfinity}, 2)));
  EXPECT_TRUE(std::isnan(sumOf<double>({1, std::nan("")})));
}

TEST(Exponential, IsWithinAFewRoundings) {
  for (int step = 0; step < 8600; ++step) {
    const double x = -step / 100.0;
    ASSERT_NEAR(exponential(x) / std::exp(x), 1, 0x1p-50) << x;
    const auto single = static_cast<float>(x);
    ASSERT_NEAR(exponential(single) / std::exp(double{single}), 1, 0x1p-22) << x;
  }
}

}  // namespace
}  // namespace kith
