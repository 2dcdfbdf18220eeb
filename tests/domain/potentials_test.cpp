#include "domain/subhaloes/potentials.hpp"

#include <cmath>
#include <numeric>

#include "tests/domain/on_ranks.hpp"

namespace kith::cpu {
namespace {

/// From the mass inside and outside r of a cubic spline, by Simpson's rule.
double softenedInverse(double r, double support) {
  if (r >= support) return 1 / r;
  constexpr int kSteps = 8;
  const auto integrate = [](double low, double high, int power) {
    double sum = 0;
    for (int step = 0; step <= kSteps && high > low; ++step) {
      const double u = low + (high - low) * step / kSteps;
      const double density = u < 0.5 ? 1 - 6 * u * u * (1 - u) : 2 * (1 - u) * (1 - u) * (1 - u);
      sum += (step % kSteps == 0 ? 1 : 2 + 2 * (step % 2)) * density * (power == 2 ? u * u : u);
    }
    return 32 * sum * (high - low) / (3 * kSteps);
  };
  const double u = r / support;
  const double inside = integrate(0, std::min(u, 0.5), 2) + integrate(0.5, u, 2);
  return (r > 0 ? inside / r : 0) + (integrate(u, 0.5, 1) + integrate(std::max(u, 0.5), 1, 1)) / support;
}

class Potentials : public OnRanks {
 protected:
  /// Two candidates with a cusp each, of `large` and 500 bodies. Every tenth body has the `wider` support.
  void makeBodies(i64 large, float support, float wider) {
    const std::vector<u32>& table = HilbertCurve::tableFor(3);
    const std::vector<double> random = test::randomValues(5 * (large + 500), -0.5, 0.5);
    for (const double* draw = random.data(); draw != random.data() + random.size(); draw += 5) {
      const auto at = [&](int axis) { return static_cast<float>(draw[axis] * (0.5 + draw[3])); };
      all.push_back({{at(0), at(1), at(2)}, static_cast<float>(1 + draw[4]), all.size() % 10 == 0 ? wider : support});
      candidateOf.push_back(std::ssize(all) > large ? 1 : 0);
    }
    const auto keyOf = [&](const Body& body) {
      return HilbertCurve{table.data(), 3}.key(Point<float>{{body.at[0], body.at[1], body.at[2]}},
                                               {{{-0.5, -0.5, -0.5}}, 1}, 30);
    };
    std::ranges::sort(all.begin(), all.begin() + large, {}, keyOf);
  }

  double directDepth(i64 target, const std::function<bool(i64)>& isSource) const {
    double depth = 0;
    for (i64 i = 0; i < std::ssize(all); ++i) {
      if (i == target || candidateOf[i] != candidateOf[target] || !isSource(i)) continue;
      double square = 0;
      for (int axis = 0; axis < 3; ++axis) square += std::pow(all[i].at[axis] - all[target].at[axis], 2);
      depth += all[i].mass * softenedInverse(std::sqrt(square), std::max(all[i].support, all[target].support));
    }
    return depth;
  }

  /// Finds all depths, and then takes every eleventh body away.
  void check() {
    const std::vector<GlobalIndex> offsets = evenOffsets(std::ssize(all));
    const i64 first = offsets[me];
    const i64 count = offsets[me + 1] - first;
    const Grouping candidates = Grouping::byKey(runtime, copyOf(device, candidateOf.data() + first, count));
    std::vector<float> depths(count);
    const auto compare = [&](const Buffer<u32>& targets, const std::function<bool(i64)>& isSource) {
      std::vector<double> errors;
      for (i64 i = 0; i < targets.size(); ++i) {
        const i64 target = first + targets.data()[i];
        if (target % 211 != 130) continue;  // which takes in one of the worst, on any ranks
        errors.push_back(std::abs(depths[target - first] / directDepth(target, isSource) - 1));
        EXPECT_LT(errors.back(), candidateOf[target] == 0 ? 3e-3 : 1e-4) << target;
      }
      EXPECT_LT(std::reduce(errors.begin(), errors.end()) / errors.size(), 3e-4);
    };
    const Buffer<u32> everyone = sequence(device, count);
    updateDepths(candidates, all.data() + first, {everyone, everyone, std::vector<u8>(2, 1).data()}, depths.data());
    compare(everyone, [](i64) { return true; });

    const auto stays = [](i64 i) { return i % 11 != 0; };
    const Buffer<u32> staying = select(device, count, [&](i64 i) { return stays(first + i); });
    const Buffer<u32> leaving = select(device, count, [&](i64 i) { return !stays(first + i); });
    updateDepths(candidates, all.data() + first, {leaving, staying, std::vector<u8>(2, 0).data()}, depths.data());
    compare(staying, stays);
  }

  std::vector<Body> all;
  std::vector<u64> candidateOf;
};

TEST_F(Potentials, AreThoseOfDirectSums) {
  makeBodies(30000, 1e-4F, 1e-4F);
  check();
}

TEST_F(Potentials, AreRightWhereCellsAreSoftened) {
  makeBodies(10000, 0.4F, 0.4F);
  check();
}

TEST_F(Potentials, AreRightWithMixedSoftenings) {
  makeBodies(10000, 0.01F, 0.1F);
  check();
}

}  // namespace
}  // namespace kith::cpu
