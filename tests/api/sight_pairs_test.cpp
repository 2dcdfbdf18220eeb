// Pair counts in two coordinates, and at zero separation.
#include <algorithm>
#include <cmath>

#include "tests/api/trial.hpp"
#include "tests/support/sight_oracle.hpp"

namespace kith::test {
namespace {

constexpr Space kSingle{.type = Scalar::float32};
constexpr Space kOpen{.box = Box::open()};

Reals evenEdges(double low, double high, int bins) {
  Reals edges;
  for (int edge = 0; edge <= bins; ++edge) edges.push_back(low + (high - low) * edge / bins);
  return edges;
}

/// Whole numbers, so that any sum of their products is exact.
Reals wholeWeights(std::int64_t count, std::uint64_t seed) {
  Reals weights = randomValues(count, -300, 1000, seed);
  for (double& weight : weights) weight = std::round(weight);
  return weights;
}

/// Compares the counts with brute force, both without weights and with them.
void checkBins(Trial& trial, PairOptions options, const Cloud* others = nullptr) {
  const Cloud& from = others != nullptr ? *others : trial.cloud;
  const Reals weights = wholeWeights(trial.cloud.size(), 2);
  const Reals fromWeights = others != nullptr ? wholeWeights(from.size(), 3) : weights;
  const SightOracle oracle(trial.oracle, trial.cloud, options);
  Integers counts(oracle.size());
  Integers sums(oracle.size());
  for (const std::int64_t i : trial.myRows(from.size())) {
    const Integers bins = oracle.binsOf(from.point(i), others != nullptr ? trial.cloud.size() : i);
    for (std::size_t j = 0; j < bins.size(); ++j) {
      if (bins[j] < 0) continue;
      ++counts[bins[j]];
      sums[bins[j]] += std::llround(fromWeights[i] * weights[j]);
    }
  }
  counts = sumOverRanks(counts);
  sums = sumOverRanks(sums);
  EXPECT_GT(std::ranges::max(counts), 0);

  if (others != nullptr) options.others = trial.points(*others);
  EXPECT_TRUE(same(trial.tree.pairs(options).counts, counts));
  options.weights = trial.field(weights);
  if (others != nullptr) options.other_weights = trial.field(fromWeights);
  const PairCounts weighted = trial.tree.pairs(options);
  EXPECT_TRUE(same(weighted.counts, counts));
  EXPECT_TRUE(same(weighted.weighted, Reals(sums.begin(), sums.end())));
}

class SightPairs : public testing::TestWithParam<Shape> {};

TEST_P(SightPairs, MatchBruteForce) {
  auto turn = static_cast<int>(GetParam());  // so that the shapes between them meet each choice in each box
  for (const Box& box : {Box::open(), Box::periodic(1), Box{{2, 0, 0.7}}}) {
    const Space space{.type = ++turn % 2 == 0 ? Scalar::float32 : Scalar::float64, .box = box};
    Trial trial(generate(GetParam(), 1100, space), {.split = static_cast<Split>(turn % 3)});
    const Cloud others = generate(Shape::uniform, 90, space, 7);
    for (const LineOfSight line : {static_cast<LineOfSight>(turn % 3), LineOfSight::midpoint}) {
      if (line == LineOfSight::midpoint && box.lengths[0] != 0) continue;
      SCOPED_TRACE(static_cast<int>(line));
      PairOptions options{.edges = {0, 0.0625, 0.125, 0.3}, .line_of_sight = line, .include_zero = turn % 4 < 2};
      options.pi_edges = {0, 0.125, 0.25, 0.4};
      checkBins(trial, options);
      checkBins(trial, options, &others);
      options.pi_edges.clear();
      options.mu_edges = evenEdges(0, 1, 10);
      checkBins(trial, options);
      checkBins(trial, options, &others);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Shapes, SightPairs, testing::ValuesIn(kShapes));

TEST(SightBins, MayBeOfAnyShapeAndNumber) {
  Trial trial(generate(Shape::clustered, 1200, kSingle), {.split = Split::ragged});
  checkBins(trial, {.edges = {0.01, 0.02}, .pi_edges = {0.3, 0.45}, .line_of_sight = LineOfSight::y});
  checkBins(trial, {.edges = {0.2, 0.3}, .mu_edges = {0.5, 0.7, 0.8}, .line_of_sight = LineOfSight::x});
  checkBins(trial, {.edges = evenEdges(0.05, 0.3, 25), .pi_edges = {0, 0.2}});
  checkBins(trial, {.edges = {0, INFINITY}, .pi_edges = {0, INFINITY}});
  // Too many for the usual shared memory of a GPU's block, and then for all that it can get.
  for (const int bins : {150, 400})
    checkBins(trial, {.edges = evenEdges(0, 0.4, bins), .mu_edges = evenEdges(0, 1, 100)});
  checkBins(trial, {.edges = {0, 0.1, 0.1 + 1e-12, 0.2}, .pi_edges = {0, 0.1}});  // too close for a table
  Reals logarithmic = evenEdges(-6, -1, 60);
  for (double& edge : logarithmic) edge = std::exp(edge);
  checkBins(trial, {.edges = logarithmic, .pi_edges = logarithmic});
  checkBins(trial, {.edges = {0, 0.2}, .mu_edges = {0, 1e-9, 0.5, 0.500001, 1}});
}

TEST(SightBins, SurroundTheObserver) {
  // Many pairs of the lattice are centred on the observer, or lie exactly along their line of sight.
  for (const Scalar type : {Scalar::float32, Scalar::float64}) {
    Cloud cloud{{.type = type, .box = Box::open()}};
    for (int i = 0; i < 729; ++i) {
      for (const int step : {1, 9, 81}) cloud.coordinates.push_back(i / step % 9 - 4);
    }
    Trial trial(cloud);
    const auto line = LineOfSight::midpoint;
    checkBins(trial, {.edges = {0, 1, 2, 3}, .pi_edges = {0, 1, 4}, .line_of_sight = line, .include_zero = true});
    checkBins(trial, {.edges = evenEdges(1, 4, 12), .pi_edges = evenEdges(1, 4, 30)});  // most pairs are on an edge
    checkBins(trial, {.edges = {0, 2, 5}, .mu_edges = {0, 0.6, 0.8, 1}, .line_of_sight = line});
  }
}

TEST(SightBins, FollowTheRulesForEdges) {
  // Along z, the three pairs have (r_p, pi) = (3, 0), (0, 4) and (3, 4), and so mu = 0, 1 and 0.8.
  const Trial trial(Cloud{kOpen, {0, 0, 0, 3, 0, 0, 0, 0, 4}});
  EXPECT_EQ(trial.tree.pairs({.edges = {0, 3, 9}, .pi_edges = {0, 2, 4, 9}}).counts, (Integers{1, 1, 0, 0, 0, 0}));
  EXPECT_EQ(trial.tree.pairs({.edges = {0, 3}, .pi_edges = {4, 9}, .include_zero = true}).counts, Integers{2});
  EXPECT_EQ(trial.tree.pairs({.edges = {3, 4, 5}, .mu_edges = {0, 0.9, 1}}).counts, (Integers{0, 1, 1, 0}));
  EXPECT_EQ(trial.tree.pairs({.edges = {0, 3}, .mu_edges = {0, 0.5, 1}}).counts, (Integers{1, 0}));
}

TEST(SightBins, OfMuAddUpToThePlainCountsAndWeights) {
  // The weights take all their bits, and a few bins take enough of them to overflow 128.
  Trial trial(generate(Shape::clustered, 2500, kSingle), {.split = Split::ragged});
  for (const double low : {0.9, -1.9}) {
    const Field weights = trial.field(randomValues(2500, low, low + 1));
    PairOptions options{.edges = {0, 0.01, 0.1, 1}, .weights = weights, .line_of_sight = LineOfSight::x};
    if (low < 0) options.others = trial.points(trial.cloud);
    if (low < 0) options.other_weights = trial.field(randomValues(2500, 0.9, 1.9, 5));
    const PairCounts plain = trial.tree.pairs(options);
    options.mu_edges = {0, 1};
    const PairCounts found = trial.tree.pairs(options);
    EXPECT_TRUE(same(found.counts, plain.counts));
    EXPECT_TRUE(same(found.weighted, plain.weighted));
    EXPECT_TRUE(same(found.correlation, plain.correlation));
  }
}

TEST(SightBins, SkipAHeapOfCoincidentPoints) {
  const Trial trial(alongX(Reals(200'000, 0.25), kSingle));
  EXPECT_EQ(trial.tree.pairs({.edges = {0, 0.1}, .pi_edges = {0, 0.1}}).counts, Integers{0});
}

TEST(ZeroSeparation, CountsOnRequest) {
  for (const Space& space : {kSingle, Space{.dimensions = 6}}) {
    Trial trial(generate(Shape::coincident, 1500, space), {.split = Split::ragged});
    std::int64_t coincident = 0;
    for (std::int64_t i = 0; i < 1500; ++i) {
      const Reals squares = trial.oracle.squares(trial.cloud.point(i));
      coincident += std::count(squares.begin(), squares.begin() + i, 0.0);
    }
    const Integers apart = trial.checkPairs({.edges = {0, 0.4, 0.6}}).counts;
    EXPECT_GT(coincident, 0);
    EXPECT_EQ(trial.tree.pairs({.edges = {0, 0.4}, .include_zero = true}).counts, Integers{coincident + apart[0]});
    EXPECT_EQ(trial.tree.pairs({.edges = {0, 0.4, 0.6}, .include_zero = true}).counts,
              (Integers{coincident + apart[0], apart[1]}));
    EXPECT_EQ(trial.tree.pairs({.edges = {0, 0, 0.4}, .include_zero = true}).counts, (Integers{coincident, apart[0]}));
    const Field twos = trial.field(Reals(1500, 2));
    const PairCounts across =
        trial.tree.pairs({.edges = {0, 0}, .others = trial.points(trial.cloud), .weights = twos, .include_zero = true});
    EXPECT_EQ(across.counts, Integers{2 * coincident + 1500});
    EXPECT_EQ(across.weighted, Reals{2.0 * static_cast<double>(across.counts[0])});
  }
}

TEST(SightBins, RefuseWhatMakesNoSense) {
  const auto refuses = [](const Cloud& cloud, const char* words, const PairOptions& options) {
    const Trial trial(cloud);
    expectError(words, [&] { trial.tree.pairs(options); });
  };
  const Cloud cloud = generate(Shape::uniform, 50);
  const Reals edges{0, 1};
  refuses(cloud, "not both", {.edges = edges, .pi_edges = edges, .mu_edges = edges});
  refuses(cloud, "bins of pi need at least 2 edges", {.edges = edges, .pi_edges = {40}});
  refuses(cloud, "bins of pi must be 0 or more", {.edges = edges, .pi_edges = {-1, 1}});
  refuses(cloud, "bins of mu must ascend", {.edges = edges, .mu_edges = {0, 0.5, 0.5}});
  refuses(cloud, "mu is at most 1", {.edges = edges, .mu_edges = {0, 2}});
  refuses(cloud, "more than the limit", {.edges = evenEdges(0, 1, 3000), .mu_edges = evenEdges(0, 1, 3000)});
  refuses(cloud, "first edge is 0", {.edges = {0.1, 1}, .include_zero = true});
  const PairOptions survey{.edges = edges, .mu_edges = edges, .line_of_sight = LineOfSight::midpoint};
  refuses(cloud, "open box", survey);
  refuses(generate(Shape::uniform, 50, {.dimensions = 2}), "3 dimensions", survey);
  refuses(alongX({1e20, 1e20}, {.type = Scalar::float32, .box = Box::open()}), "from the observer", survey);
}

}  // namespace
}  // namespace kith::test
