#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "tests/api/built_haloes.hpp"

namespace kith::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAreArray;

Columns wholeCatalogue(const Scene& scene, const Layout& layout = {}) {
  Columns columns = findSubhaloes(scene, layout);
  for (auto& [name, values] : columns) values = joined(values);
  return columns;
}

Columns findAlone(const Scene& scene, std::size_t memoryLimit = 0) {
  return findSubhaloes(scene,
                       {.memory = Memory::host,
                        .context = Context({.device = Backend::cpu, .threads = 1, .memory_limit = memoryLimit})});
}

Columns findOnThreads(const Scene& scene, int count, Split split, std::size_t memoryLimit = 0) {
  std::vector<Columns> parts(count);
  const ThreadRanks ranks(count);
  std::vector<std::jthread> threads(count);
  for (int rank = 0; rank < count; ++rank) {
    threads[rank] = std::jthread([&, rank] {
      ContextOptions options = contextOptions();
      options.comm = ranks[rank];
      options.threads = 1;
      options.memory_limit = memoryLimit;
      options.timeout = 300;  // a hang becomes a failure
      EXPECT_NO_THROW(parts[rank] = findSubhaloes(scene, {.split = split, .context = Context(options)}));
    });
  }
  threads.clear();
  Columns found;
  for (const Columns& part : parts) {
    for (const auto& [name, values] : part) std::ranges::copy(values, std::back_inserter(found[name]));
  }
  return found;
}

void expectSameBits(Columns found, const Columns& expected) {
  for (const auto& [name, values] : expected) EXPECT_TRUE(same(found[name], values)) << name;
}

void expectGroupsToKnowTheirSubhaloes(const Columns& catalogue, const std::vector<Subhalo>& subhaloes) {
  for (std::int64_t group = 0; group < std::ssize(catalogue.at("sizes")); ++group) {
    const auto first = std::ranges::find(subhaloes, group, &Subhalo::group);
    const bool any = first != subhaloes.end();
    EXPECT_EQ(catalogue.at("subhalo_counts")[group], std::ranges::count(subhaloes, group, &Subhalo::group));
    EXPECT_EQ(catalogue.at("first_subhaloes")[group], any ? first - subhaloes.begin() : -1);
    for (int axis = 0; axis < 3; ++axis) {
      EXPECT_EQ(catalogue.at("positions")[3 * group + axis],
                any ? first->position[axis] : catalogue.at("centres")[3 * group + axis]);
    }
  }
}

/// Checks that the catalogue has the same bits however the particles are spread, and on one CPU thread.
Columns findEverywhere(const Scene& scene) {
  Columns found = wholeCatalogue(scene);
  expectSameBits(wholeCatalogue(scene, {.split = Split::ragged, .memory = Memory::host}), found);
  if (sharedContext().rank() == 0) expectSameBits(findAlone(scene), found);
  expectGroupsToKnowTheirSubhaloes(found, listSubhaloes(found));
  EXPECT_TRUE(same(found["member_indices"], found["member_ids"]));
  for (std::size_t row = 0; row < found["member_rows"].size(); ++row) EXPECT_EQ(found["member_rows"][row], row);
  return found;
}

/// Also compares with the serial method. Candidates must be small enough for direct sums.
std::vector<Subhalo> checkExactly(const Scene& scene) {
  const Columns catalogue = findEverywhere(scene);
  std::vector<Subhalo> found = listSubhaloes(catalogue);
  Scene plain = scene;
  plain.options.subhaloes = false;
  for (Particle& particle : plain.particles) particle.candidates.clear();
  Columns groups = wholeCatalogue(plain);
  if (sharedContext().rank() != 0) return found;

  std::size_t next = 0;
  for (std::size_t group = 0; group < groups["sizes"].size(); ++group) {
    const auto membersIn = [&](const Columns& columns) {
      const auto first = columns.at("member_ids").begin() + static_cast<std::int64_t>(groups["offsets"][group]);
      return Integers(first, first + static_cast<std::int64_t>(groups["sizes"][group]));
    };
    Integers unbound = membersIn(groups);
    for (const Subhalo& expected : referenceSubhaloes(scene.particles, scene.box, membersIn(groups), scene.options)) {
      const Subhalo subhalo = next < found.size() ? found[next] : Subhalo{};
      SCOPED_TRACE(next++);
      EXPECT_EQ(subhalo.group, group);
      EXPECT_EQ(subhalo.rank, expected.rank);
      EXPECT_EQ(subhalo.parent_rank, expected.parent_rank);
      EXPECT_EQ(subhalo.position, expected.position);
      EXPECT_TRUE(std::ranges::is_permutation(subhalo.members, expected.members))
          << subhalo.members.size() << " members, not " << expected.members.size();
      // Energies are in single precision, so two that are nearly equal may change places.
      int moved = 0;
      for (std::size_t i = 0; i < std::min(subhalo.members.size(), expected.members.size()); ++i) {
        moved += subhalo.members[i] != expected.members[i] ? 1 : 0;
      }
      EXPECT_LE(moved, 4);
      std::erase_if(unbound, [&](std::int64_t id) { return std::ranges::count(expected.members, id) > 0; });
    }
    const Integers listed = membersIn(catalogue);
    EXPECT_TRUE(same(Integers(listed.end() - std::ssize(unbound), listed.end()), unbound));
  }
  EXPECT_EQ(next, found.size());
  return found;
}

/// The share of `built` that the subhalo has.
double shareOf(const Integers& built, const Subhalo& subhalo) {
  const auto isBuilt = [&](std::int64_t id) { return id >= built.front() && id <= built.back(); };
  return static_cast<double>(std::ranges::count_if(subhalo.members, isBuilt)) / static_cast<double>(built.size());
}

/// A host of 700 particles, whose speed of escape is up to 260, with a satellite that moves through it.
struct HostAndSatellite : Scene {
  explicit HostAndSatellite(double offset = 0.04, const Vector& at = {0.5, 0.5, 0.5})
      : host(add({700, 0.02, {at}})), satellite(add({150, 0.002, {{at[0] + offset, at[1], at[2]}, {0, 120, 0}}})) {}

  Integers host;
  Integers satellite;
};

TEST(Subhaloes, EqualTheSerialMethodInClumpyGroups) {
  Scene scene;
  std::uniform_real_distribution uniform;
  for (int group = 0; group < 6; ++group) {
    const Vector at{group / 6., uniform(scene.random), uniform(scene.random)};
    for (int clump = 0; clump < 1 + 2 * group; ++clump) {
      Sphere sphere{25 + 7 * clump + group, 0.002 + 0.004 * uniform(scene.random), {at}, 0.6 + uniform(scene.random)};
      sphere.centre.mass = 0.5 + uniform(scene.random);
      for (int axis = 0; axis < 3; ++axis) {
        sphere.centre.position[axis] += 0.04 * uniform(scene.random);
        sphere.centre.velocity[axis] = 100 * uniform(scene.random);
      }
      scene.add(sphere);
    }
  }
  scene.addStream(1500, {{0.5, 0.5, 0.5}, {300, 0, 0}}, {1, 1, 1});
  scene.options.link_length = 0.015;
  scene.options.scale_factor = 0.5;
  scene.options.hubble_rate = 5000;
  scene.options.velocity_factor = 1.3;
  EXPECT_GT(checkExactly(scene).size(), 12);

  scene.options.density_neighbours = 16;
  scene.options.link_neighbours = 8;
  scene.options.min_members = 2;
  EXPECT_GT(checkExactly(scene).size(), 20);
}

TEST(Subhaloes, NestFourDeep) {
  Scene scene;
  std::vector<Integers> built;
  Sphere sphere{8000, 0.04};
  for (int level = 0; level < 4; ++level) {
    built.push_back(scene.add(sphere));
    sphere.centre.position[level % 3] += 2 * sphere.scale;
    sphere.count /= 5;
    sphere.scale /= 10;
    sphere.centre.softening = 1e-6;
  }
  scene.options.link_length = 0.04;
  const std::vector<Subhalo> found = listSubhaloes(findEverywhere(scene));
  ASSERT_EQ(found.size(), 4);
  for (int level = 0; level < 4; ++level) {
    EXPECT_GT(shareOf(built[level], found[level]), 0.85) << level;
    EXPECT_EQ(found[level].parent_rank, std::max(level - 1, 0));
  }
}

TEST(Subhaloes, ASatelliteNearTheCentreIsFound) {
  Scene scene;
  const Integers host = scene.add({6000, 0.02});
  const Integers satellite = scene.add({100, 0.0001, {{0.51, 0.5, 0.5}, {0, 300, 0}, 1, 1, 1e-5}});
  const std::vector<Subhalo> found = listSubhaloes(findEverywhere(scene));
  ASSERT_EQ(found.size(), 2);
  EXPECT_GT(shareOf(host, found[0]), 0.98);
  EXPECT_GT(shareOf(satellite, found[1]), 0.95);
}

TEST(Subhaloes, AnUnboundStreamStaysInTheGroupAlone) {
  Scene scene;
  const Integers host = scene.add({700, 0.015});
  const Integers stream = scene.addStream(200, {{0.5, 0.53, 0.5}, {3000, 0, 0}, 0.1}, {0.2, 0.003, 0.003});
  EXPECT_THAT(wholeCatalogue(scene)["sizes"], ElementsAre(900));
  const std::vector<Subhalo> found = checkExactly(scene);
  ASSERT_EQ(found.size(), 1);
  EXPECT_THAT(found[0].members, UnorderedElementsAreArray(host));
}

TEST(Subhaloes, HoldColdGasAndStarsButNotHotGas) {
  HostAndSatellite scene;
  Particle inSatellite{{0.54, 0.5, 0.5}, {0, 120, 0}, 0.2, 0};
  const Integers cold = scene.add({40, 0.001, inSatellite});
  inSatellite.internal_energy = 1e6;
  const Integers hot = scene.add({30, 0.001, inSatellite});
  const Integers stars = scene.add({400, 0.0003, {{0.54, 0.5, 0.5}, {0, 120, 0}, 0.01, 4, 1e-5}});
  scene.options.link_length = 0.02;
  const std::vector<Subhalo> found = checkExactly(scene);
  ASSERT_EQ(found.size(), 2);
  const Subhalo& galaxy = found[shareOf(scene.satellite, found[0]) > 0.5 ? 0 : 1];
  EXPECT_GT(shareOf(cold, galaxy), 0.9);
  EXPECT_EQ(shareOf(stars, galaxy), 1);
  EXPECT_EQ(shareOf(hot, found[0]) + shareOf(hot, found[1]), 0);
}

TEST(Subhaloes, APairUsesTheLargerSoftening) {
  HostAndSatellite scene;
  const Integers soft = scene.add({60, 0.001, {{0.54, 0.5, 0.5}, {0, 120, 250}, 0.01, 4, 0.02}, 0.1});
  const Integers hard = scene.add({60, 0.001, {{0.54, 0.5, 0.5}, {0, 120, -250}, 0.01, 5}, 0.1});
  const std::vector<Subhalo> found = checkExactly(scene);
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(shareOf(soft, found[1]), 0);
  EXPECT_GT(shareOf(hard, found[1]), 0.7);

  const Columns byParticle = wholeCatalogue(scene);
  scene.options.softening = {1, 1e-4, 1, 1, 0.02, 1e-4};
  expectSameBits(wholeCatalogue(scene), byParticle);
}

TEST(Subhaloes, DoNotNoticeTheEdgeOfTheBox) {
  HostAndSatellite inside;
  HostAndSatellite across(0.04, {0.96, 0.001, 0.999});
  inside.options.hubble_rate = across.options.hubble_rate = 1000;
  const std::vector<Subhalo> expected = checkExactly(inside);
  const std::vector<Subhalo> found = checkExactly(across);
  ASSERT_EQ(found.size(), 2);
  EXPECT_GT(shareOf(across.satellite, found[1]), 0.9);
  for (int i = 0; i < 2; ++i) EXPECT_THAT(found[i].members, UnorderedElementsAreArray(expected[i].members));
}

TEST(Subhaloes, DoNotDependOnUnits) {
  const HostAndSatellite scene;
  Scene inCgs = scene;
  inCgs.box = 0x1p82;
  inCgs.options.link_length *= inCgs.box;
  inCgs.options.gravitational_constant = 0x1p-24;
  for (Particle& particle : inCgs.particles) {
    for (double& x : particle.position) x *= inCgs.box;
    for (double& v : particle.velocity) v *= 0x1p17;
    particle.softening *= inCgs.box;
    particle.mass = 0x1p140;
  }
  EXPECT_TRUE(same(wholeCatalogue(inCgs)["member_ids"], wholeCatalogue(scene)["member_ids"]));
}

TEST(Subhaloes, TakeAnyListsOfCandidates) {
  HostAndSatellite scene;
  const Integers twin = scene.add({120, 0.002, {{0.54, 0.5, 0.5}, {0, -900, 0}}});
  EXPECT_LT(listSubhaloes(wholeCatalogue(scene)).size(), 3);  // density alone cannot part the two

  // The second column overlaps the first without enclosing it.
  for (Particle& particle : scene.particles) particle.candidates = {-1, particle.position[0] > 0.539 ? 3 : -5};
  for (const std::int64_t id : scene.satellite) scene.particles[id].candidates[0] = 0;
  for (const std::int64_t id : twin) scene.particles[id].candidates[0] = (std::int64_t{1} << 31) - 1;
  const std::vector<Subhalo> found = checkExactly(scene);
  const auto has = [&](const Integers& ids) {
    return std::ranges::any_of(
        found, [&](const Subhalo& subhalo) { return std::ranges::is_permutation(subhalo.members, ids); });
  };
  EXPECT_TRUE(has(scene.satellite));
  EXPECT_TRUE(has(twin));
}

TEST(Subhaloes, AGroupThatBindsNothingHasNoSpheres) {
  HostAndSatellite scene;
  scene.add({100, 0.003, {{0.1, 0.1, 0.1}}, 20});
  scene.add({60, 0.003, {{0.9, 0.1, 0.1}, {}, 0}});
  scene.add({10, 0.003, {{0.1, 0.9, 0.1}}});
  scene.options.min_members = 5;
  scene.options.overdensities = {1e4};
  Columns found = findEverywhere(scene);
  EXPECT_THAT(found["subhalo_counts"], ElementsAre(2, 0, 0, 0));
  EXPECT_THAT(found["overdensity_masses"], ElementsAre(testing::Gt(800), 0, 0, 0));

  scene.options.min_members = 10000;
  EXPECT_TRUE(findEverywhere(scene)["subhaloes.sizes"].empty());
}

TEST(Subhaloes, CoincidentParticlesAreBoundByTheirSoftening) {
  Scene scene;
  scene.precision = Scalar::float32;
  scene.particles.resize(9000, {{0.25, 0.5, 0.5}});
  // The potential is -9e7. These all have the same energy, so the quota of each step ends in a tie.
  for (std::size_t i = 0; i < 3000; ++i) scene.particles[3 * i].velocity[0] = i % 2 == 0 ? 2e4 : -2e4;
  const std::vector<Subhalo> found = listSubhaloes(findEverywhere(scene));
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].members.size(), 6000);
  EXPECT_TRUE(std::ranges::none_of(found[0].members, [](std::int64_t id) { return id % 3 == 0; }));
}

TEST(Subhaloes, GasMayLieAmongCoincidentParticles) {
  HostAndSatellite scene;
  scene.particles.resize(scene.particles.size() + 70, {{0.5, 0.5, 0.5}});  // their smoothing lengths are 0
  const Integers gas = scene.add({40, 0.001, {{0.5, 0.5, 0.5}, {}, 0.2, 0}});
  scene.particles.back().position = {0.5, 0.5, 0.5};
  const std::vector<Subhalo> found = listSubhaloes(findEverywhere(scene));
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(shareOf(gas, found[0]), 1);
  EXPECT_GT(shareOf(scene.satellite, found[1]), 0.9);
}

/// One group, in which the host and its largest satellite both span several ranks.
struct Cluster : Scene {
  explicit Cluster(std::int64_t size) {
    precision = Scalar::float32;
    options.link_length = 0.02;
    const double escape = std::sqrt(2 * static_cast<double>(size) / 0.03);
    built.push_back(add({size, 0.03}));
    built.push_back(add({size / 3, 0.002, {{0.58, 0.5, 0.5}, {0, escape / 3, 0}}}));
    for (int i = 0; i < 5; ++i) built.push_back(add({size / 30 - 20 * i, 0.0004, {{0.45, 0.44 + 0.03 * i, 0.52}}}));
    stream = addStream(size / 5, {{0.5, 0.5, 0.45}, {40 * escape, 0, 0}, 0.01}, {0.2, 0.01, 0.01});
  }

  void expectBuilt(const std::vector<Subhalo>& found) const {
    ASSERT_GE(found.size(), built.size());
    for (std::size_t i = 0; i < built.size(); ++i) {
      double most = 0;
      for (const Subhalo& subhalo : found) most = std::max(most, shareOf(built[i], subhalo));
      EXPECT_GT(most, 0.9) << i;
    }
    for (const Subhalo& subhalo : found) EXPECT_EQ(shareOf(stream, subhalo), 0);
  }

  std::vector<Integers> built;
  Integers stream;
};

TEST(Subhaloes, OneGroupMaySpanAllRanks) {
  const Cluster scene(12000);
  scene.expectBuilt(listSubhaloes(findEverywhere(scene)));
}

TEST(Subhaloes, OneGroupMayFitOnNoRank) {
  if (sharedContext().ranks() > 1) GTEST_SKIP() << "its ranks are threads";
  constexpr int kRanks = 9;
  constexpr std::size_t kLimit = 7 << 20;
  const Cluster scene(60000);
  EXPECT_THAT([&] { findAlone(scene, kLimit); },
              testing::Throws<Error>(testing::Property(&Error::code, ErrorCode::out_of_memory)));

  const Columns found = findOnThreads(scene, kRanks, Split::even, kLimit);
  expectSameBits(found, findAlone(scene));
  scene.expectBuilt(listSubhaloes(found));
}

// Above 64 ranks, items travel by relays. Some ranks are given nothing, and small waves leave most with nothing.
TEST(Subhaloes, AreTheSameOnSeventyRanks) {
  if (sharedContext().ranks() > 1 || nativeMemory() != Memory::host) GTEST_SKIP() << "its ranks are threads on a CPU";
  Cluster scene(5000);
  scene.add({30, 0.002, {{0.1, 0.9, 0.999}}});
  scene.add({60, 0.001, {{0.58, 0.5, 0.5}, {}, 0.2, 0}});
  CatalogueOptions& options = scene.options;
  options.overdensities = {1e5};
  options.spin = options.shape = options.vmax = true;
  options.profile_radii = {0.5, 1};
  options.apertures = {0.002, 0.02};
  const Columns alone = findAlone(scene);
  EXPECT_GE(listSubhaloes(alone).size(), 8);
  expectSameBits(findOnThreads(scene, 70, Split::ragged), alone);
}

TEST(Subhaloes, BadValuesAreNamed) {
  const auto expectRefusal = [](const std::string& words, const std::function<void(Particle&)>& spoil) {
    HostAndSatellite scene;
    scene.add({10, 0.001, {{0.5, 0.5, 0.5}, {}, 1, 0}});
    for (Particle& particle : scene.particles) particle.candidates = {0};
    spoil(scene.particles.back());
    expectError(words, [&] { findSubhaloes(scene); });
  };
  expectRefusal("velocities", [](Particle& particle) { particle.velocity[2] = NAN; });
  expectRefusal("softenings", [](Particle& particle) { particle.softening = 0; });
  expectRefusal("internal energies", [](Particle& particle) { particle.internal_energy = -1; });
  expectRefusal("candidates", [](Particle& particle) { particle.candidates = {std::int64_t{1} << 31}; });
}

}  // namespace
}  // namespace kith::test
