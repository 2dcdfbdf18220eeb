// Random problems against brute force. KITH_TEST_SEEDS sets how many; a failure names its seed.
#include <algorithm>
#include <cmath>

#include "support/environment.hpp"
#include "tests/api/trial.hpp"

namespace kith::test {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  int below(int count) { return static_cast<int>(random_() % count); }
  bool toss() { return below(2) == 0; }

  /// Uniform in the logarithm.
  double between(double low, double high) {
    return low * std::pow(high / low, std::uniform_real_distribution<double>()(random_));
  }

  std::int64_t upTo(std::int64_t most) { return std::llround(between(1, static_cast<double>(most))); }

 private:
  std::mt19937_64 random_;
};

Cloud randomCloud(Dice& dice, const Space& space) {
  const Shape shape = kShapes[dice.below(4)];
  const std::int64_t count = dice.toss() ? dice.upTo(2500) : 1 + dice.below(1500);
  Cloud cloud = generate(shape, count, space, dice.below(1000));
  switch (dice.below(5)) {
    case 0:
      return scaled(cloud, 0.5, -0.25);  // often a centred frame
    case 1:
      return scaled(cloud, 3, -1);
    case 2:
      return scaled(cloud, 1e-3, 0.4);
    default:
      return cloud;
  }
}

void checkRandomProblem(int seed, int mostDimensions) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  Dice dice(seed);
  Space space{1 + dice.below(mostDimensions), dice.toss() ? Scalar::float32 : Scalar::float64};
  const int openOneIn = 1 << (2 * dice.below(3));
  for (double& length : space.box.lengths)
    length = dice.below(openOneIn) == 0 ? 0 : dice.toss() ? 1 : dice.between(0.5, 2);

  Cloud cloud = randomCloud(dice, space);
  const bool hasIds = dice.below(3) == 0;
  if (hasIds) cloud = withIds(cloud, dice.below(100));
  const Cloud separate = withIds(randomCloud(dice, space), dice.below(100));
  Trial trial(cloud, {static_cast<Split>(dice.below(3)), dice.toss() ? Memory::host : nativeMemory()});
  const auto queries = [&] { return dice.toss() ? &separate : nullptr; };
  const double spacing = std::pow(cloud.size(), -1.0 / space.dimensions);

  KnnOptions knn{.exclude_self = cloud.size() > 1 && dice.toss(), .kth_only = dice.below(5) == 0};
  knn.k = dice.upTo(std::min<std::int64_t>(cloud.size() - (knn.exclude_self ? 1 : 0), 300));
  if (dice.below(4) == 0) knn.max_distance = spacing * dice.between(0.01, 4);
  if (dice.below(4) == 0) knn.index_type = Scalar::int32;
  if (dice.below(4) == 0) knn.attributes = {trial.attribute(Scalar::float32, 1 + dice.below(3))};
  knn.tree_order = dice.below(4) == 0;
  trial.checkKnn(knn, queries());

  trial.checkFof(spacing * dice.between(0.01, 2));
  const RadiusOptions radius{.radius = spacing * dice.between(0.01, 2), .exclude_self = dice.toss()};
  trial.checkRadius(radius, queries());
  const double edge = spacing * dice.between(0.01, 2);
  trial.checkPairs({.edges = {edge, 2 * edge, 10 * edge}}, queries());
}

void checkRandomProblems(int mostDimensions, int usualCount) {
  const auto count = static_cast<int>(environmentNumber("KITH_TEST_SEEDS", usualCount));
  // Each number of ranks meets problems of its own.
  const int first = 1'000'000 * sharedContext().ranks();
  for (int seed = first; seed < first + count; ++seed) {
    checkRandomProblem(seed, mostDimensions);
    if (sumOverRanks({testing::Test::HasFailure() ? 1 : 0})[0] > 0) return;
  }
}

TEST(RandomProblems, InSpace) { checkRandomProblems(3, onGpu() ? 10 : 25); }

TEST(RandomProblems, InAnyDimensions) { checkRandomProblems(max_dimensions, onGpu() ? 2 : 15); }

}  // namespace
}  // namespace kith::test
