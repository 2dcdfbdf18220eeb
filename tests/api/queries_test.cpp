// Every query on each kind of point set, and the options of all but kNN.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/api/trial.hpp"

namespace kith::test {
namespace {

constexpr Space kSingle{.type = Scalar::float32};

class Queries : public testing::TestWithParam<Shape> {};

TEST_P(Queries, MatchBruteForce) {
  int turn = 0;
  for (const Scalar type : {Scalar::float32, Scalar::float64}) {
    for (const Box& box : {Box::open(), Box::periodic(1), Box{{2, 0, 0.7}}}) {
      const auto split = static_cast<Split>((turn + turn / 3) % 3);
      const Memory memory = ++turn % 2 == 0 ? Memory::host : nativeMemory();
      Trial trial(generate(GetParam(), 1100, {.type = type, .box = box}), {.split = split, .memory = memory});
      EXPECT_EQ(trial.tree.device(), contextOptions().device);
      trial.checkKnn({.k = 8});
      trial.checkKnn({.k = 32, .exclude_self = true});
      trial.checkFof(0.0625);
      trial.checkRadius({.radius = 0.0625});
      trial.checkPairs({.edges = {0, 0.01, 0.0625, 0.125, 0.3}});
    }
  }
}

// Above 32^3 points a tree has a fourth level.
TEST_P(Queries, MatchBruteForceInDeepTrees) {
  Trial trial(generate(GetParam(), 40'000 * std::min(sharedContext().ranks(), 2), kSingle), {.split = Split::ragged});
  const Cloud queries = generate(Shape::uniform, 1000, kSingle, 7);
  trial.checkKnn({.k = 16, .exclude_self = true});
  trial.checkKnn({.k = 100}, &queries);
  trial.checkRadius({.radius = 0.04}, &queries);
  trial.checkFof(GetParam() == Shape::clustered ? 0.0002 : GetParam() == Shape::lattice ? 1.0 / 64 : 0.02);
}

std::string nameOfShape(const testing::TestParamInfo<Shape>& shape) {
  return std::array{"uniform", "clustered", "lattice", "coincident"}.at(shape.index);
}

INSTANTIATE_TEST_SUITE_P(Shapes, Queries, testing::ValuesIn(kShapes), nameOfShape);

TEST(Dimensions, OneToEight) {
  for (int dimensions = 1; dimensions <= max_dimensions; ++dimensions) {
    const Space space{dimensions, dimensions % 2 == 0 ? Scalar::float32 : Scalar::float64, {{1, 0, 2, 1, 0, 1, 1, 3}}};
    for (const Shape shape : {Shape::clustered, Shape::lattice}) {
      Trial trial(generate(shape, 700, space), {.split = Split::ragged});
      trial.checkKnn({.k = 8, .exclude_self = true});
      trial.checkFof(0.25 * std::pow(700, -1.0 / dimensions));
      trial.checkFof(0.5);
    }
  }
}

TEST(Dimensions, TheOtherQueries) {
  for (const Space& space : {Space{2, Scalar::float64}, Space{6, Scalar::float32, Box::open()}}) {
    Trial trial(generate(Shape::clustered, 700, space));
    trial.checkKnn({.k = 100});
    trial.checkRadius({.radius = 0.1});
    trial.checkPairs({.edges = {0.01, 0.1, 0.5}});
  }
}

// A helix that goes round the box many times in x and y, with no shortcut between its turns.
TEST(Fof, AChainThroughEveryRankIsOneGroup) {
  constexpr int kLinks = 20'000;
  Cloud chain{kSingle};
  for (int i = 0; i < kLinks; ++i) {
    const double t = static_cast<double>(i) / kLinks;
    chain.coordinates.insert(chain.coordinates.end(), {61 * t, 8 * t, 0.98 * t});
  }
  const double step = std::hypot(61, 8, 0.98) / kLinks;
  Trial trial(shuffled(chain));
  trial.expectLabels(1.05 * step, Integers(kLinks, 0));
  trial.checkFof(step);  // which rounding breaks in many places
}

TEST(Fof, FromLonePointsToPercolation) {
  Trial trial(generate(Shape::uniform, 4000), {.split = Split::ragged});
  for (const double spacings : {0.0, 0.2, 0.7, 0.87, 1.1, 3.0}) trial.checkFof(spacings / std::cbrt(4000));
}

TEST(Fof, TheLabelIsTheSmallestId) {
  Trial(withIds(generate(Shape::clustered, 2000), std::int64_t{1} << 62)).checkFof(0.02);
}

TEST(Radius, EachQueryHasItsOwn) {
  Trial trial(generate(Shape::clustered, 1200, kSingle), {.split = Split::ragged});
  trial.checkRadius({.exclude_self = true}, nullptr, randomValues(1200, 0, 0.1));
  const Cloud queries = scaled(generate(Shape::uniform, 150, kSingle, 7), 3, -1);
  trial.checkRadius({}, &queries, randomValues(150, 0, 1));
}

TEST(Radius, FromZeroToBeyondTheBox) {
  Trial trial(withIds(generate(Shape::coincident, 300), 1000));
  for (const double radius : {0.0, 0.6, 10.0}) trial.checkRadius({.radius = radius, .exclude_self = true});
  trial.checkRadius({.radius = 0.2, .exclude_self = true}, &trial.cloud);
}

// The lists run from empty to several hundred, so on a GPU both the tuned and the general search write some.
TEST(Radius, ListsMayGoWithoutOrderDistancesOrWideIndices) {
  for (const Memory memory : {Memory::host, nativeMemory()}) {
    const Cloud cloud = generate(Shape::clustered, 700, memory == Memory::host ? Space{} : kSingle);
    Trial trial(memory == Memory::host ? withIds(cloud, 1000) : cloud, {.memory = memory});
    for (int choice = 0; choice < 8; ++choice) {
      trial.checkRadius({.radius = 0.12,
                         .exclude_self = choice % 3 == 0,
                         .sort = (choice & 1) != 0,
                         .distances = (choice & 2) != 0,
                         .index_type = (choice & 4) != 0 ? Scalar::int32 : Scalar::int64});
    }
    if (!onGpu()) break;
  }
}

TEST(Radius, ManyQueriesAmongManyPoints) {
  Trial trial(generate(Shape::uniform, 6000, kSingle));
  const Cloud queries = scaled(generate(Shape::uniform, 1500, kSingle, 7), 2, -0.5);
  trial.checkRadius({}, &queries, randomValues(1500, 0, 0.2));
}

TEST(Domains, CompactOnesStayWhereTheyAre) {
  constexpr std::int64_t kCount = 70000;
  Cloud slabs = generate(Shape::uniform, kCount, {.type = Scalar::float32});
  for (std::int64_t i = 0; i < kCount; ++i) {
    slabs.coordinates[3 * i] =
        (static_cast<double>(i) + 500 * slabs.coordinates[3 * i]) / (kCount + 500);  // they overlap a little
  }
  const Cloud queries = withIds(generate(Shape::clustered, 300, slabs.space, 5), 0);
  sharedContext().resetStatistics();
  Trial trial(slabs);
  if (sharedContext().ranks() <= 4) {  // thinner slabs are not compact
    EXPECT_EQ(sharedContext().statistics().bytes_sent, 0);
  }
  trial.checkKnn({.k = 9, .exclude_self = true, .attributes = {trial.attribute(Scalar::int32, 2)}});
  trial.checkKnn({.k = 9, .exclude_self = true}, &queries);
  trial.checkRadius({.radius = 0.02, .exclude_self = true});
  trial.checkFof(0.02);
  Trial named(withIds(slabs, 1000));
  named.checkKnn({.k = 3});
  named.checkFof(0.015);
}

TEST(Domains, ASampleSharesOutALargeSetEvenly) {
  const int ranks = sharedContext().ranks();
  if (ranks == 1 || ranks > 3) GTEST_SKIP() << "needs two or three ranks";
  constexpr double kShare = 140'000;
  for (const Shape shape : {Shape::clustered, Shape::coincident}) {
    Trial trial(generate(shape, ranks * static_cast<std::int64_t>(kShare), {.type = Scalar::float32}));
    EXPECT_NEAR(static_cast<double>(sharedContext().statistics().owned_points), kShare, 0.02 * kShare);
    EXPECT_EQ(sumOverRanks({sharedContext().statistics().owned_points})[0], trial.cloud.size());
  }
}

TEST(Knn, TiesWhoseIndicesFallAlongTheCurve) {
  Reals xs(3000);
  for (std::size_t i = 0; i < xs.size(); ++i)
    xs[i] = 1e-25 * static_cast<double>(xs.size() - i) / 3000;  // squares underflow
  Trial(alongX(xs, {.type = Scalar::float32})).checkKnn({.k = 8});
}

TEST(Pairs, CrossCountsAndWideBins) {
  Trial trial(generate(Shape::clustered, 2500, kSingle), {.split = Split::ragged});
  const Cloud others = scaled(generate(Shape::clustered, 900, kSingle, 7), 1, 2);
  trial.checkPairs({.edges = {0.001, 0.01, 0.1, 0.4}}, &others);
  trial.checkPairs({.edges = {0, 0.45, 10}});
  Reals many;
  for (int edge = 0; edge <= 300; ++edge) many.push_back(edge / 1000.0);
  trial.checkPairs({.edges = many});
}

TEST(Pairs, CorrelationComparesWithAUniformField) {
  const PairCounts found = Trial(generate(Shape::clustered, 1000)).checkPairs({.edges = {0.1, 0.3, 0.6}});
  const double uniform = 1000 * 999 / 2.0 * 4 / 3 * std::numbers::pi * (0.027 - 0.001);
  EXPECT_TRUE(same(found.correlation, {static_cast<double>(found.counts[0]) / uniform - 1, NAN}, 1e-9));
  EXPECT_TRUE(
      Trial(generate(Shape::uniform, 50, {.box = {{1, 1, 0}}})).checkPairs({.edges = {0, 1}}).correlation.empty());
}

/// One process on the CPU. Sums that are only close to the oracle's must equal these to the bit.
Layout reference() { return {.memory = Memory::host, .context = Context({.device = Backend::cpu, .threads = 1})}; }

TEST(Pairs, WeightedSumsAreTheSameEverywhere) {
  const Cloud cloud = generate(Shape::clustered, 900);
  const Cloud others = generate(Shape::clustered, 500, {}, 7);
  const Reals weights = randomValues(900, -0.5, 2);
  const Reals otherWeights = randomValues(500, 0, 1e6, 3);
  const Reals edges{0, 0.02, 0.2, 2};
  Trial trial(cloud, {.split = Split::ragged});
  Trial alone(cloud, reference());
  for (const bool cross : {false, true}) {
    const auto sums = [&](Trial& on) {
      PairOptions options{.edges = edges, .weights = on.field(weights)};
      if (cross) options.others = on.points(others);
      if (cross) options.other_weights = on.field(otherWeights);
      return on.tree.pairs(options).weighted;
    };
    Reals right(3);
    for (std::int64_t i = 0; i < (cross ? 500 : 900); ++i) {
      const Reals squares = trial.oracle.squares((cross ? others : cloud).point(i));
      for (std::int64_t j = 0; j < (cross ? 900 : i); ++j) {
        const auto bin = std::ranges::count_if(edges, [&](double edge) { return edge * edge < squares[j]; }) - 1;
        if (bin >= 0) right[bin] += (cross ? otherWeights : weights)[i] * weights[j];
      }
    }
    const Reals found = sums(trial);
    EXPECT_TRUE(same(found, right, 1e-9));
    EXPECT_TRUE(same(found, sums(alone)));
  }
}

TEST(Pairs, WholeNodesCarryTheirWeights) {
  const Cloud cloud = generate(Shape::clustered, 3000, kSingle);
  const Cloud others = generate(Shape::uniform, 70, kSingle, 7);
  Reals weights = randomValues(3000, -50, 50);
  for (double& weight : weights) weight = std::round(weight);  // so that any sum of them is exact
  const Reals otherWeights(weights.begin(), weights.begin() + 70);
  const auto sum = [](const Reals& values) { return std::accumulate(values.begin(), values.end(), 0.0); };
  const Reals edges{0, INFINITY};  // one bin for all pairs
  Trial trial(cloud);
  const double squares = std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
  EXPECT_EQ(trial.tree.pairs({.edges = edges, .weights = trial.field(weights)}).weighted,
            Reals{(sum(weights) * sum(weights) - squares) / 2});

  // Weights on one side alone.
  PairOptions cross{.edges = edges, .others = trial.points(others), .weights = trial.field(weights)};
  EXPECT_EQ(trial.tree.pairs(cross).weighted, Reals{70 * sum(weights)});
  cross.weights = {};
  cross.other_weights = trial.field(otherWeights);
  EXPECT_EQ(trial.tree.pairs(cross).weighted, Reals{3000 * sum(otherWeights)});
}

double kernelShape(SphKernel kernel, double q) {
  if (kernel == SphKernel::wendland_c2) return std::pow(1 - q, 4) * (1 + 4 * q);
  return q < 0.5 ? 1 - 6 * q * q * (1 - q) : 2 * std::pow(1 - q, 3);
}

/// The shape's integral over the unit ball, by the midpoint rule.
double kernelVolume(SphKernel kernel, int dimensions) {
  constexpr int kSteps = 100'000;
  double sum = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double q = (step + 0.5) / kSteps;
    sum += kernelShape(kernel, q) * std::pow(q, dimensions - 1) / kSteps;
  }
  return sum * 2 * std::pow(std::numbers::pi, dimensions / 2.0) / std::tgamma(dimensions / 2.0);
}

void checkDensity(const Cloud& cloud, std::int64_t k, SphKernel kernel, const Cloud* queries = nullptr) {
  const Reals masses = randomValues(cloud.size(), 0.5, 2);
  const Reals values = randomValues(2 * cloud.size(), 1, 5, 3);
  const auto run = [&](Trial& on) {
    DensityOptions options{k, kernel, on.field(masses), on.field(values, Scalar::float64, 2)};
    if (queries != nullptr) options.queries = on.points(*queries);
    const Densities found = on.tree.density(options);
    return std::array{on.reals(found.smoothing_lengths), on.reals(found.densities), on.reals(found.means)};
  };
  Trial trial(cloud, {.split = Split::ragged});
  Trial alone(cloud, reference());
  const auto found = run(trial);
  const auto foundAlone = run(alone);

  const Cloud& from = queries != nullptr ? *queries : cloud;
  const double volume = kernelVolume(kernel, cloud.space.dimensions);
  std::array<Reals, 3> right;
  for (const std::int64_t query : trial.myRows(from.size())) {
    const auto hits = trial.oracle.nearest(from.point(query), k);
    const double h = trial.oracle.rootOf(hits.back().square);
    double mass = 0;
    std::array<double, 2> sums{};
    for (const Oracle::Hit& hit : hits) {
      const double weight = masses[hit.index] * kernelShape(kernel, trial.oracle.rootOf(hit.square) / h);
      mass += weight;
      for (int c = 0; c < 2; ++c) sums[c] += weight * values[2 * hit.index + c];
    }
    right[0].push_back(h);
    right[1].push_back(mass / volume / std::pow(h, cloud.space.dimensions));
    right[2].insert(right[2].end(), {sums[0] / mass, sums[1] / mass});
  }
  const double tolerance = cloud.space.type == Scalar::float32 ? 1e-4 : 1e-8;
  for (int column = 0; column < 3; ++column) {
    EXPECT_TRUE(same(found[column], right[column], column == 0 ? 0 : tolerance)) << "column " << column;
    EXPECT_TRUE(same(found[column], trial.mine(foundAlone[column], column == 2 ? 2 : 1))) << "column " << column;
  }
}

TEST(Density, BothKernels) {
  const Cloud queries = generate(Shape::uniform, 200, {}, 7);
  checkDensity(generate(Shape::clustered, 900, kSingle), 32, SphKernel::cubic_spline);
  checkDensity(generate(Shape::lattice, 512, kSingle), 20, SphKernel::wendland_c2);
  checkDensity(generate(Shape::uniform, 900), 200, SphKernel::wendland_c2);
  checkDensity(generate(Shape::uniform, 900), 16, SphKernel::cubic_spline, &queries);
}

TEST(Density, OtherDimensions) {
  checkDensity(generate(Shape::uniform, 400, {1}), 8, SphKernel::cubic_spline);
  checkDensity(generate(Shape::uniform, 400, {2}), 8, SphKernel::cubic_spline);
  checkDensity(generate(Shape::uniform, 400, {2}), 8, SphKernel::wendland_c2);
}

TEST(Density, IsNearTheTruthOnALatticeAndInfiniteOnOneSite) {
  Trial lattice(generate(Shape::lattice, 4096));
  const Densities found = lattice.tree.density({.k = 64});
  EXPECT_TRUE(same(lattice.reals(found.densities), Reals(lattice.tree.localSize(), 4096), 0.01));
  EXPECT_FALSE(found.means);
  Trial site(alongX(Reals(40, 0.5)));
  EXPECT_TRUE(same(site.reals(site.tree.density({}).densities), Reals(site.tree.localSize(), INFINITY)));
}

}  // namespace
}  // namespace kith::test
