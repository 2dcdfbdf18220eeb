#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "tests/api/catalogue_reference.hpp"

namespace kith::test {
namespace {

using testing::ElementsAre;

const std::map<std::string, Array Catalogue::*> kArrays{{"sizes", &Catalogue::sizes},
                                                        {"offsets", &Catalogue::offsets},
                                                        {"labels", &Catalogue::labels},
                                                        {"masses", &Catalogue::masses},
                                                        {"sizes_by_type", &Catalogue::sizes_by_type},
                                                        {"masses_by_type", &Catalogue::masses_by_type},
                                                        {"centres", &Catalogue::centres},
                                                        {"inertia_radii", &Catalogue::inertia_radii},
                                                        {"extents", &Catalogue::extents},
                                                        {"percolating", &Catalogue::percolating},
                                                        {"velocities", &Catalogue::velocities},
                                                        {"velocity_dispersions", &Catalogue::velocity_dispersions},
                                                        {"radial_velocities", &Catalogue::radial_velocities},
                                                        {"means", &Catalogue::means},
                                                        {"densest_positions", &Catalogue::densest_positions},
                                                        {"overdensity_centres", &Catalogue::overdensity_centres},
                                                        {"overdensity_radii", &Catalogue::overdensity_radii},
                                                        {"overdensity_masses", &Catalogue::overdensity_masses},
                                                        {"member_ids", &Catalogue::member_ids},
                                                        {"group_indices", &Catalogue::group_indices},
                                                        {"attached_group_indices", &Catalogue::attached_group_indices}};

Catalogue catalogueOf(Dealer& dealer, const Universe& universe, CatalogueOptions options) {
  const auto deal = [&](const Population& whole) {
    const auto reals = [&](const Reals& values, int width = 1) {
      return values.empty() ? Field{} : dealer.field(values, Scalar::float64, width);
    };
    const auto integers = [&](const Integers& values) {
      return values.empty() ? Field{} : dealer.ids({.space = {1}, .coordinates = Reals(values.size()), .ids = values});
    };
    return Particles{dealer.points(whole.cloud),
                     {reals(whole.masses), reals(whole.velocities, 3), integers(whole.ids), integers(whole.types),
                      reals(whole.potentials), reals(whole.values)}};
  };
  const Particles linking = deal(universe.linking);
  options.fields = linking.fields;
  if (universe.attached) options.attached = deal(*universe.attached);
  if (universe.background) options.background = deal(*universe.background);
  return Tree(dealer.layout().context, linking.points, {.box = universe.linking.cloud.space.box}).catalogue(options);
}

/// The whole catalogue, on every rank.
Columns find(const Universe& universe, const CatalogueOptions& options, const Layout& layout = {}) {
  Dealer dealer(layout);
  const Catalogue catalogue = catalogueOf(dealer, universe, options);
  Columns columns;
  for (const auto& [name, member] : kArrays) {
    const Array& array = catalogue.*member;
    if (!array) continue;
    const Integers integers = array.type() == Scalar::float64 ? Integers{} : dealer.integers(array);
    const Reals mine = array.type() == Scalar::float64 ? dealer.reals(array) : Reals(integers.begin(), integers.end());
    columns[name] = layout.context.ranks() > 1 ? joined(mine) : mine;
  }
  const Reals& sizes = columns["sizes"];
  EXPECT_EQ(catalogue.total_groups, std::ssize(sizes));
  EXPECT_EQ(catalogue.total_members, std::reduce(sizes.begin(), sizes.end()));
  if (catalogue.labels.rows() > 0) {
    EXPECT_EQ(dealer.integers(catalogue.labels).front(), columns["labels"].at(catalogue.first_group));
  }
  if (catalogue.member_ids.rows() > 0) {
    EXPECT_EQ(static_cast<double>(dealer.integers(catalogue.member_ids).front()),
              columns["member_ids"].at(catalogue.first_member));
  }
  return columns;
}

/// Compares with the reference to rounding and, bit for bit, with other ways to spread the particles.
Columns check(const Universe& universe, const CatalogueOptions& options) {
  Columns found = find(universe, options);
  // The first rank speaks for all, which hold the same.
  if (sharedContext().rank() == 0) {
    Columns expected = referenceCatalogue(universe, options);
    for (const auto& [name, member] : kArrays) {
      const bool exact = name.ends_with("ids") || name.ends_with("positions");
      EXPECT_EQ(found[name].size(), expected[name].size()) << name;
      for (std::size_t i = 0; i < std::min(found[name].size(), expected[name].size()); ++i) {
        const double want = expected[name][i];
        const double tolerance = exact ? 0 : 1e-13 * std::abs(want) + (name.starts_with("masses") ? 0 : 1e-14);
        if (std::abs(found[name][i] - want) <= tolerance) continue;
        ADD_FAILURE() << name << '[' << i << "] is " << found[name][i] << ", not " << want;
        break;
      }
    }
  }
  std::erase_if(found, [](const auto& column) { return column.second.empty(); });
  for (const Split split : {Split::ragged, Split::last}) {
    Columns other =
        find(universe, options, {.split = split, .memory = split == Split::last ? Memory::host : nativeMemory()});
    for (const auto& [name, values] : found) EXPECT_TRUE(same(other[name], values)) << name;
  }
  if (sharedContext().rank() == 0) {
    Columns alone =
        find(universe, options, {.memory = Memory::host, .context = Context({.device = Backend::cpu, .threads = 1})});
    for (const auto& [name, values] : found) EXPECT_TRUE(same(alone[name], values)) << name;
  }
  return found;
}

Population withFields(const Cloud& cloud, std::int64_t firstType, std::uint64_t seed) {
  const std::int64_t count = cloud.size();
  Population population{cloud, randomValues(count, 0.5, 2, seed), randomValues(3 * count, -1, 2, seed + 1),
                        withIds(cloud, 1000000 * firstType).ids};
  for (std::int64_t i = 0; i < count; ++i) population.types.push_back(firstType + i % 2);
  population.values = randomValues(count, 0, 1, seed + 2);
  return population;
}

/// Clustered particles that link, with others scattered about them and through the box.
Universe richUniverse(const Space& space) {
  const Cloud all = generate(Shape::clustered, 4500, space);
  const auto part = [&](std::int64_t first, std::int64_t last) {
    return Cloud{space, {all.coordinates.begin() + 3 * first, all.coordinates.begin() + 3 * last}};
  };
  return {withFields(part(0, 3000), 1, 10), withFields(part(3000, 4000), 4, 20),
          Population{part(4000, 4500), randomValues(500, 1, 5)}};
}

Reals steps(int count, double step, double first = 0) {
  Reals values(count);
  for (int i = 0; i < count; ++i) values[i] = std::fmod(first + i * step, 1);
  return values;
}

TEST(Catalogue, BarePointsOfEveryShape) {
  for (const Shape shape : {Shape::uniform, Shape::clustered, Shape::coincident}) {
    for (const Space& space : {Space{}, Space{3, Scalar::float32, Box{{1, 0, 2}}}}) {
      const Columns found = check({{generate(shape, 2000, space)}}, {.link_length = 0.05, .min_members = 3});
      EXPECT_TRUE(found.contains("sizes"));
    }
  }
}

TEST(Catalogue, OtherDimensions) {
  check({{generate(Shape::uniform, 500, {1})}}, {.link_length = 0.002, .min_members = 1});
  check({{generate(Shape::clustered, 1500, {2})}}, {.link_length = 0.01, .min_members = 2, .densest = true});
  check({{generate(Shape::clustered, 500, {8, Scalar::float32})}}, {.link_length = 0.2, .min_members = 2});
}

TEST(Catalogue, EveryPropertyByBothAttachRules) {
  Universe universe = richUniverse({});
  CatalogueOptions options{
      .link_length = 0.012, .min_members = 8, .overdensities = {4e5, 2e6}, .observer = {0.1, 0.2, -1}, .densest = true};
  EXPECT_GT(check(universe, options)["sizes"].size(), 3);

  universe.linking.potentials = randomValues(3000, -1, 0, 30);
  universe.attached->potentials = randomValues(1000, -1, 0, 31);
  options.attach_rule = AttachRule::swift;
  EXPECT_GT(check(universe, options)["sizes"].size(), 3);
}

TEST(Catalogue, SinglePrecisionInOpenSpace) {
  check(richUniverse({3, Scalar::float32, Box::open()}),
        {.link_length = 0.012, .min_members = 8, .overdensities = {4e5}});
}

TEST(Catalogue, MembersCanBeLeftOut) {
  const Universe universe = richUniverse({});
  Columns expected = find(universe, {.link_length = 0.012});
  for (const char* name : {"member_ids", "group_indices", "attached_group_indices"}) expected.erase(name);
  EXPECT_TRUE(find(universe, {.link_length = 0.012, .members = false}) == expected);
}

TEST(Catalogue, TiesGoByParticleId) {
  Universe universe{{alongX({0.75, 0.25, 0.75, 0.25, 0.5, 0.5, 0.5})}};
  EXPECT_THAT(check(universe, {.link_length = 0.01, .min_members = 1})["labels"], ElementsAre(4, 0, 1));
  universe.linking.ids = {-1, 9, 8, 7, 3, 2, 1};  // the first is 2^64 - 1
  EXPECT_THAT(check(universe, {.link_length = 0.01, .min_members = 1})["member_ids"],
              ElementsAre(1, 2, 3, 7, 9, 8, -1));
  universe.linking.ids.assign(7, 0);
  EXPECT_THAT(check(universe, {.link_length = 0.01, .min_members = 1})["labels"], ElementsAre(4, 0, 1));
}

TEST(Catalogue, SumsDoNotDependOnOrder) {
  Population population{generate(Shape::uniform, 10000), randomValues(10000, -8, 8)};
  for (double& mass : population.masses) mass = std::pow(10, mass);
  check({population}, {.link_length = 0.02, .min_members = 1});

  const CatalogueOptions options{.link_length = 0.1, .min_members = 1};
  Columns forward = find({population}, options);
  std::ranges::reverse(population.masses);
  const Cloud cloud = population.cloud;
  for (std::int64_t i = 0; i < cloud.size(); ++i) {
    std::ranges::copy(cloud.point(cloud.size() - 1 - i), population.cloud.coordinates.begin() + 3 * i);
  }
  Columns backward = find({population}, options);
  for (const char* name : {"masses", "centres", "inertia_radii"})
    EXPECT_TRUE(same(backward[name], forward[name])) << name;
}

TEST(Catalogue, CentreLiesInsideTheBox) {
  EXPECT_THAT(check({{alongX({0.9375, 0.1875})}}, {.link_length = 0.25, .min_members = 1})["centres"],
              ElementsAre(0.0625, 0.5, 0.5));
  EXPECT_THAT(find({{scaled(alongX({0.9375, 0.1875}), 1, -0.5)}}, {.link_length = 0.25, .min_members = 1})["centres"],
              ElementsAre(-0.4375, 0, 0));
}

TEST(Catalogue, GroupWiderThanHalfTheBox) {
  for (const double first : {0.0, 0.125, 0.5, 0.875}) {
    Columns found = check({{shuffled(alongX(steps(49, 1.0 / 64, first)))}}, {.link_length = 1.0 / 64});
    EXPECT_THAT(found["centres"], ElementsAre(std::fmod(first + 0.375, 1), 0.5, 0.5));
    EXPECT_THAT(found["percolating"], ElementsAre(0));
  }
  // One missing point is all that keeps this chain from closing.
  Columns found = check({{shuffled(alongX(steps(4095, 1.0 / 4096, 0.3125)))}}, {.link_length = 1.0 / 4096});
  EXPECT_THAT(found["centres"], ElementsAre(0.3125 + 2047.0 / 4096, 0.5, 0.5));
}

TEST(Catalogue, GroupsThatCloseRoundTheBoxAreFlagged) {
  Columns found = check({{alongX(steps(64, 1.0 / 64))}}, {.link_length = 1.0 / 64});
  EXPECT_THAT(found["percolating"], ElementsAre(1));
  EXPECT_THAT(found["centres"], ElementsAre(31.5 / 64, 0.5, 0.5));

  Cloud rings{{2}};
  for (int i = 0; i < 64 * 16; ++i)
    rings.coordinates.insert(rings.coordinates.end(), {(i % 16) / 16.0, (i >> 4) / 64.0});
  EXPECT_EQ(check({{rings}}, {.link_length = 1.0 / 64})["percolating"], Reals(16, 2));
}

/// Uniform points, one in each unit of volume, in a periodic box whose last `thin` axes are 1.5 long.
Cloud inThinBox(std::int64_t count, int dimensions, int thin) {
  Space space{dimensions};
  const double side = std::pow(static_cast<double>(count) / std::pow(1.5, thin), 1.0 / (dimensions - thin));
  for (int axis = 0; axis < dimensions; ++axis) space.box.lengths[axis] = axis < dimensions - thin ? side : 1.5;
  Cloud cloud{space, randomValues(count * dimensions, 0, 1)};
  for (std::int64_t i = 0; i < count * dimensions; ++i) cloud.coordinates[i] *= space.box.lengths[i % dimensions];
  return cloud;
}

constexpr std::array<std::pair<int, int>, 4> kThinBoxes{{{2, 1}, {3, 1}, {3, 2}, {8, 7}}};

TEST(Catalogue, GroupsInThinBoxesAreCutAtTheirWidestGap) {
  for (const auto& [dimensions, thin] : kThinBoxes) {
    Columns found = check({{inThinBox(600, dimensions, thin)}}, {.link_length = 0.8, .min_members = 2});
    EXPECT_GT(std::ranges::max(found["percolating"]), 0) << dimensions << " dimensions";
  }
}

TEST(Catalogue, PercolatingGroupIsCutAtItsWidestGap) {
  // All gaps are far below the link, except in the last.
  check({{generate(Shape::uniform, 1000, {1})}}, {.link_length = 0.3});
  check({{generate(Shape::uniform, 1000)}}, {.link_length = 10});
  check({{generate(Shape::uniform, 1000, {2})}}, {.link_length = 0.04, .min_members = 1});
}

TEST(Catalogue, ThinPeriodicAxesTakeLittleMemory) {
  const auto peakBytes = [](const Cloud& cloud) {
    sharedContext().resetStatistics();
    Dealer dealer;
    catalogueOf(dealer, {{cloud}}, {.link_length = 0.8, .min_members = 2});
    return sumOverRanks(Integers{sharedContext().statistics().peak_bytes}).front();
  };
  for (const auto& [dimensions, thin] : kThinBoxes) {
    Cloud cloud = inThinBox(20000, dimensions, thin);
    const std::int64_t periodic = peakBytes(cloud);
    cloud.space.box = Box::open();
    EXPECT_LT(periodic, 2 * peakBytes(cloud)) << dimensions << " dimensions, " << thin << " thin";
  }
}

TEST(Catalogue, SpheresNearTheMeanDensity) {
  // These fill the box, wander far on Poisson noise, or end in the voids between clumps.
  const CatalogueOptions options{.link_length = 0.03, .min_members = 3, .overdensities = {1e3, 2e3, 3.9e3, 4e3, 8e3}};
  for (const Shape shape : {Shape::uniform, Shape::clustered}) {
    EXPECT_GT(check({{generate(shape, 4000)}}, options)["sizes"].size(), 3);
  }
  const Space flat{3, Scalar::float32, Box{{1, 0, 1}}};
  const Universe mixed{{generate(Shape::uniform, 3000, flat), randomValues(3000, 0, 2)},
                       std::nullopt,
                       Population{generate(Shape::clustered, 1000, flat, 2), randomValues(1000, 0.5, 1.5, 3)}};
  EXPECT_GT(check(mixed, options)["sizes"].size(), 3);
}

TEST(Catalogue, LargeSpheresRoundFewGroups) {
  // Enough points that whole nodes bound the early steps, and enough in one place that a node lies within one shell.
  Cloud background = generate(Shape::uniform, 60000, {}, 2);
  for (int i = 0; i < 3000; ++i) background.coordinates.insert(background.coordinates.end(), {0.4, 0.6, 0.3});
  Reals densities;
  for (const double overMean : {1e-9, 0.4, 0.7, 0.9, 0.95, 0.96, 1.0, 1.05, 1.3, 2.0, 5.0})
    densities.push_back(overMean * 63000);
  const Population seeds{.cloud = generate(Shape::uniform, 6), .potentials = Reals(6)};
  const CatalogueOptions options{.link_length = 0, .min_members = 1, .overdensities = densities};
  check({seeds, std::nullopt, Population{background}}, options);

  Population heavy = seeds;
  heavy.masses = randomValues(6, 0, 2000);
  check({heavy, std::nullopt, Population{background, randomValues(63000, 0.5, 1.5)}}, options);
}

TEST(Catalogue, SpheresAmongTiedDistances) {
  for (const Shape shape : {Shape::lattice, Shape::coincident}) {
    Population population{generate(shape, 512)};
    population.potentials = randomValues(512, -1, 0);
    check({population}, {.link_length = 0, .min_members = 1, .overdensities = {300, 512, 600, 5000}});
  }
}

TEST(Catalogue, AttachedParticlesLinkNothing) {
  const Universe universe{{alongX({0.25, 0.375})}, Population{alongX({0.3125, 0.75, 0.875})}};
  Columns found = check(universe, {.link_length = 0.1, .min_members = 1, .attach_rule = AttachRule::swift});
  EXPECT_THAT(found["member_ids"], ElementsAre(0, 2, 1));
  EXPECT_THAT(found["attached_group_indices"], ElementsAre(0, -1, -1));
}

TEST(Catalogue, AttachRulesAtTheirLimits) {
  const Universe universe{{alongX({0.25})}, Population{alongX({0.25 + 1.0 / 128, 0.25 + 1.0 / 64, 0.375, 0.376})}};
  CatalogueOptions options{.link_length = 1.0 / 64, .min_members = 1};
  EXPECT_THAT(check(universe, options)["attached_group_indices"], ElementsAre(0, 0, 0, -1));
  options.attach_rule = AttachRule::swift;
  EXPECT_THAT(check(universe, options)["attached_group_indices"], ElementsAre(0, -1, -1, -1));
  options.min_members = 2;
  EXPECT_FALSE(check(universe, options).contains("sizes"));
}

TEST(Catalogue, NoGroupsAndNoPoints) {
  const CatalogueOptions options{.link_length = 0.1, .min_members = 2, .overdensities = {10}, .densest = true};
  EXPECT_EQ(check({{alongX({0, 0.5})}}, options), (Columns{{"group_indices", {-1, -1}}}));
  EXPECT_EQ(check({{alongX({})}}, options), Columns{});
  EXPECT_EQ(check({{alongX({})}, Population{alongX({0.5})}}, options), (Columns{{"attached_group_indices", {-1}}}));
}

TEST(Catalogue, MasslessGroupsWeighMembersEqually) {
  Columns found = check({{alongX({0.25, 0.5}), {0, 0}}}, {.link_length = 0.25, .min_members = 1, .overdensities = {1}});
  EXPECT_THAT(found["centres"], ElementsAre(0.375, 0.5, 0.5));
}

TEST(Catalogue, BadInputIsRefusedOnEveryRank) {
  const auto expect = [](const std::string& words, const Universe& universe, const CatalogueOptions& options) {
    expectError(words, [&] { find(universe, options); });
  };
  const Cloud two = alongX({0.25, 0.5});
  expect("link length", {{two}}, {.link_length = -1});
  expect("min_members", {{two}}, {.link_length = 1, .min_members = 0});
  expect("type_count", {{two}}, {.link_length = 1, .type_count = 0});
  expect("overdensit", {{two}}, {.link_length = 1, .overdensities = {0}});
  expect("3 dimensions", {{generate(Shape::uniform, 5, {2})}}, {.link_length = 1, .overdensities = {1}});
  expect("observer", {{two}}, {.link_length = 1, .observer = {0, 0}});
  expect("mass", {{two, {1, -1}}}, {.link_length = 1, .min_members = 1});
  expect("mass", {{two, {1, NAN}}}, {.link_length = 1, .min_members = 1});
  expect("mass", {{two}, std::nullopt, Population{two, {1, INFINITY}}}, {.link_length = 1, .overdensities = {1}});
  expect("type", {{.cloud = two, .types = {0, 6}}}, {.link_length = 1, .min_members = 1});
  expect("velocities", {{.cloud = two, .velocities = Reals(6)}, Population{two}}, {.link_length = 1});
}

/// Coincident float32 points, all of one mass.
void expectExactTotals(std::int64_t total) {
  const std::array<float, 3> point{0.1F, 0.2F, 0.3F};
  const double mass = 0.1;
  Dealer dealer({.memory = Memory::host});
  const std::int64_t count = dealer.shareOf(total).size();
  const Catalogue found = Tree(sharedContext(), Points::strided(point.data(), count, 0))
                              .catalogue({.link_length = 0, .fields = {.masses = Field::strided(&mass, count, 0)}});
  EXPECT_EQ(found.total_members, total);
  EXPECT_THAT(joined(dealer.reals(found.masses)), ElementsAre(mass * static_cast<double>(total)));
  EXPECT_THAT(joined(dealer.reals(found.centres)), ElementsAre(point[0], point[1], point[2]));
  EXPECT_THAT(joined(dealer.reals(found.inertia_radii)), ElementsAre(0));
  EXPECT_LT(found.member_ids.rows(), 2 * total / sharedContext().ranks());
}

TEST(Catalogue, OneGroupIsSpreadOverAllRanks) { expectExactTotals(100001); }

TEST(Catalogue, LargeGroupHasExactCountAndMass) {
  if (!runsLarge()) GTEST_SKIP() << "set KITH_TEST_LARGE=1";
  expectExactTotals((1 << 24) + 1);
}

}  // namespace
}  // namespace kith::test
