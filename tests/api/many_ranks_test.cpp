// Every query on more ranks than MPI can start on a small machine. The ranks are threads.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>
#include <set>
#include <thread>

#include "tests/api/catalogue_reference.hpp"
#include "tests/api/trial.hpp"

namespace kith::test {
namespace {

constexpr int kRanks = 70;
constexpr std::int64_t kPoints = 150 * kRanks;
constexpr Space kSingle{3, Scalar::float32};

/// How the points lie among ranks that each take an equal stretch of them.
enum class Domains { scattered, bricks, morton };

/// Orders the points of ranks `first` up to `last` by cutting x, y and z in turn.
void bisect(const Cloud& cloud, Integers& order, int ranks, int first, int last, int axis) {
  if (last - first < 2) return;
  const int middle = (first + last) / 2;
  const auto start = [&](int rank) { return order.begin() + cloud.size() * rank / ranks; };
  std::ranges::nth_element(start(first), start(middle), start(last), {},
                           [&](std::int64_t i) { return cloud.point(i)[axis]; });
  bisect(cloud, order, ranks, first, middle, (axis + 1) % 3);
  bisect(cloud, order, ranks, middle, last, (axis + 1) % 3);
}

std::int64_t mortonKey(std::span<const double> point) {
  std::int64_t key = 0;
  for (int bit = 1; bit <= 20; ++bit) {
    for (const double x : point) key = 2 * key + static_cast<std::int64_t>(std::ldexp(x, bit)) % 2;
  }
  return key;
}

/// `cloud` lies in the unit cube, in random order. Each rank's points stay in that order.
Cloud arranged(const Cloud& cloud, Domains domains, int ranks) {
  Integers order(cloud.size());
  std::iota(order.begin(), order.end(), 0);
  if (domains == Domains::bricks) bisect(cloud, order, ranks, 0, ranks, 0);
  if (domains == Domains::morton) std::ranges::sort(order, {}, [&](auto i) { return mortonKey(cloud.point(i)); });
  for (int rank = 0; rank < ranks; ++rank) {
    std::sort(order.begin() + cloud.size() * rank / ranks, order.begin() + cloud.size() * (rank + 1) / ranks);
  }
  Cloud result{cloud.space};
  for (const std::int64_t i : order) std::ranges::copy(cloud.point(i), std::back_inserter(result.coordinates));
  return result;
}

/// Runs `check` on each of `count` ranks, with a tree of `cloud`.
void onRanks(int count, const Cloud& cloud, const std::function<void(Trial&)>& check, Split split = Split::even,
             std::size_t memoryLimit = 0) {
  const ThreadRanks ranks(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      ContextOptions options = contextOptions();
      options.comm = ranks[rank];
      options.threads = 1;
      options.memory_limit = memoryLimit;
      options.timeout = 300;  // a hang becomes a failure
      try {
        Trial trial(cloud, {.split = split, .context = Context(options)});
        check(trial);
      } catch (const Error& error) {
        ADD_FAILURE() << "rank " << rank << ": " << error.what();
      }
    });
  }
}

/// Returns the right labels.
Integers checkFof(const Cloud& cloud, double linkLength) {
  Integers labels = Oracle(cloud).labels(linkLength);
  onRanks(kRanks, cloud, [&](Trial& trial) { trial.expectLabels(linkLength, labels); });
  return labels;
}

/// Returns the number of groups.
std::size_t checkCatalogue(int ranks, const Cloud& cloud, const CatalogueOptions& options) {
  const std::map<std::string, Array Catalogue::*> arrays{{"sizes", &Catalogue::sizes},
                                                         {"offsets", &Catalogue::offsets},
                                                         {"labels", &Catalogue::labels},
                                                         {"masses", &Catalogue::masses},
                                                         {"centres", &Catalogue::centres},
                                                         {"inertia_radii", &Catalogue::inertia_radii},
                                                         {"percolating", &Catalogue::percolating},
                                                         {"overdensity_masses", &Catalogue::overdensity_masses},
                                                         {"member_ids", &Catalogue::member_ids},
                                                         {"group_indices", &Catalogue::group_indices}};
  const Reals masses = randomValues(cloud.size(), 0.5, 2);
  std::vector<Columns> ofRank(ranks);
  onRanks(ranks, cloud, [&](Trial& trial) {
    CatalogueOptions mine = options;
    mine.fields.masses = trial.field(masses);
    const Catalogue catalogue = trial.tree.catalogue(mine);
    for (const auto& [name, member] : arrays) {
      if (catalogue.*member) ofRank[trial.layout().context.rank()][name] = trial.reals(catalogue.*member);
    }
  });

  Columns expected = referenceCatalogue({{cloud, masses}}, options);
  for (const auto& [name, member] : arrays) {
    Reals found;
    for (Columns& columns : ofRank) std::ranges::copy(columns[name], std::back_inserter(found));
    EXPECT_THAT(found, testing::Pointwise(testing::DoubleNear(1e-9), expected[name])) << name;
  }
  return expected["sizes"].size();
}

/// A path with steps of 1/64 that runs back and forth along x 256 times, and so fills the unit cube. It has one gap.
Cloud windingChain() {
  constexpr int kLines = 16;  // along each of y and z
  Cloud chain{kSingle};
  std::array<int, 3> site{1, 1, 1};
  const auto walk = [&](int axis, int direction, int steps) {
    for (int step = 0; step < steps; ++step, site.at(axis) += direction) {
      for (const int x : site) chain.coordinates.push_back(x / 64.0);
    }
  };
  for (int line = 0; line < kLines * kLines; ++line) {
    walk(0, line % 2 == 0 ? 1 : -1, 61);
    if ((line + 1) % kLines != 0) {
      walk(1, line / kLines % 2 == 0 ? 1 : -1, 4);
    } else if (line + 1 < kLines * kLines) {
      walk(2, 1, 4);
    }
  }
  const auto gap = chain.coordinates.begin() + 3 * (chain.size() / 3);
  chain.coordinates.erase(gap, gap + 3);
  return shuffled(chain);
}

class ManyRanks : public testing::TestWithParam<Domains> {
 protected:
  static Cloud cloudOf(Shape shape, const Space& space = kSingle, std::int64_t count = kPoints) {
    return arranged(generate(shape, count, space), GetParam(), kRanks);
  }
};

std::string nameOf(const testing::TestParamInfo<Domains>& test) {
  return std::array{"scattered", "bricks", "morton"}.at(test.index);
}

INSTANTIATE_TEST_SUITE_P(In, ManyRanks, testing::Values(Domains::scattered, Domains::bricks, Domains::morton), nameOf);

TEST_P(ManyRanks, KnnEqualsBruteForceInEveryRow) {
  onRanks(kRanks, cloudOf(Shape::clustered), [](Trial& trial) {
    trial.bruteForceOnly = true;
    trial.checkKnn({.k = 16, .exclude_self = true});
  });
}

TEST_P(ManyRanks, KnnWithAttributesSeparateQueriesAndIds) {
  const Cloud queries = generate(Shape::clustered, 2000, {}, 7);
  onRanks(kRanks, withIds(cloudOf(Shape::uniform, {}), 1000), [&](Trial& trial) {
    const std::vector attributes{trial.attribute(Scalar::int32, 1), trial.attribute(Scalar::float64, 3)};
    trial.checkKnn({.k = 5, .attributes = attributes});
    trial.checkKnn({.k = 9, .attributes = attributes}, &queries);
    trial.checkKnn({.k = 4, .tree_order = true}, &queries);
  });
}

TEST_P(ManyRanks, KnnWithTiesAcrossRanks) {
  onRanks(kRanks, cloudOf(Shape::lattice, kSingle, 4096), [](Trial& trial) { trial.checkKnn({.k = 10}); });
}

TEST_P(ManyRanks, KnnWhereRanksHaveFewerThanKPoints) {
  const Cloud cloud = cloudOf(Shape::clustered, {3, Scalar::float32, Box::open()}, 10 * kRanks);
  for (const Split split : {Split::even, Split::ragged}) {
    onRanks(kRanks, cloud, [](Trial& trial) { trial.checkKnn({.k = 40}); }, split);
  }
}

TEST_P(ManyRanks, FofOfHaloesAndOfAGroupThatPercolates) {
  checkFof(cloudOf(Shape::clustered), 0.2 / std::cbrt(kPoints));
  const Integers labels = checkFof(cloudOf(Shape::uniform), 0.95 / std::cbrt(kPoints));
  std::map<std::int64_t, std::int64_t> sizes;
  for (const std::int64_t label : labels) ++sizes[label];
  EXPECT_GT(std::ranges::max(sizes | std::views::values), kPoints / 2);
  EXPECT_GT(sizes.size(), 100);
}

TEST_P(ManyRanks, FofOfAChainThatWindsThroughEveryRankManyTimes) {
  const Integers labels = checkFof(arranged(windingChain(), GetParam(), kRanks), 1.0 / 64);
  EXPECT_EQ(std::set(labels.begin(), labels.end()).size(), 2);
}

TEST_P(ManyRanks, Catalogues) {
  EXPECT_GT(checkCatalogue(kRanks, cloudOf(Shape::uniform), {.link_length = 0.04, .min_members = 2}), 500);
  const CatalogueOptions haloes{.link_length = 0.012, .min_members = 20, .overdensities = {1e6}};
  EXPECT_GT(checkCatalogue(kRanks, cloudOf(Shape::clustered, {}, 50 * kRanks), haloes), 3);
}

TEST_P(ManyRanks, RadiusCountsAndLists) {
  const Cloud queries = generate(Shape::clustered, 500, kSingle, 7);
  const Reals radii = randomValues(queries.size(), 0, 0.2);
  onRanks(kRanks, cloudOf(Shape::uniform), [&](Trial& trial) {
    trial.checkRadius({.radius = 0.06, .exclude_self = true});
    trial.checkRadius({}, &queries, radii);
  });
}

TEST_P(ManyRanks, Pairs) {
  const Cloud others = generate(Shape::uniform, 500, kSingle, 7);
  onRanks(kRanks, cloudOf(Shape::clustered, kSingle, 60 * kRanks), [&](Trial& trial) {
    trial.checkPairs({.edges = {0, 0.001, 0.02, 0.3}});
    trial.checkPairs({.edges = {0.01, 0.1}}, &others);
  });
}

TEST_P(ManyRanks, Densities) {
  constexpr int kNeighbours = 24;
  const Cloud cloud = cloudOf(Shape::clustered, {}, 60 * kRanks);
  const Reals masses = randomValues(cloud.size(), 0.5, 2);
  onRanks(kRanks, cloud, [&](Trial& trial) {
    const Densities found = trial.tree.density({.k = kNeighbours, .masses = trial.field(masses)});
    Reals lengths;
    Reals densities;
    for (const std::int64_t row : trial.myRows(cloud.size())) {
      const auto hits = trial.oracle.nearest(cloud.point(row), kNeighbours);
      const double h = lengths.emplace_back(std::sqrt(hits.back().square));
      double mass = 0;
      for (const Oracle::Hit& hit : hits) {
        const double q = std::sqrt(hit.square) / h;
        mass += masses[hit.index] * (q < 0.5 ? 1 - 6 * q * q * (1 - q) : 2 * std::pow(1 - q, 3));
      }
      densities.push_back(8 * mass / (std::numbers::pi * h * h * h));
    }
    EXPECT_TRUE(same(trial.reals(found.smoothing_lengths), lengths));
    EXPECT_TRUE(same(trial.reals(found.densities), densities, 1e-8));
  });
}

TEST(RankWithExactlyKPoints, FindsNearerOnesThatCoincideOnAnotherRank) {
  const Space line{1, Scalar::float64, Box::open()};
  const Cloud queries{line, {1}, {99}};
  const auto check = [&](Trial& trial) { trial.checkKnn({.k = 2, .exclude_self = true}, &queries); };
  onRanks(3, {line, {10, 1, 0, 0, 0, 20, 21}}, check, Split::last);
}

TEST(RanksWithLittleMemory, LeaveRoomForGhostsWhereEveryQueryReachesEveryRank) {
  const auto check = [](Trial& trial) { trial.checkKnn({.k = 200, .kth_only = true}); };
  onRanks(6, generate(Shape::uniform, 2400, {8, Scalar::float32}), check, Split::even, 2 << 20);
}

TEST(EvenMoreRanks, ThatAllSendToEachOther) {
  constexpr int kMoreRanks = 150;
  const Cloud cloud = generate(Shape::uniform, 40 * kMoreRanks, kSingle);
  const Integers labels = Oracle(cloud).labels(0.05);
  onRanks(kMoreRanks, cloud, [&](Trial& trial) {
    trial.checkKnn({.k = 8, .attributes = {trial.attribute(Scalar::int64, 2)}});
    trial.checkRadius({.radius = 0.05});
    trial.expectLabels(0.05, labels);
  });
  EXPECT_GT(checkCatalogue(kMoreRanks, cloud, {.link_length = 0.04, .min_members = 2}), 500);
}

}  // namespace
}  // namespace kith::test
