#include <algorithm>
#include <cmath>

#include "tests/api/trial.hpp"

namespace kith::test {
namespace {

constexpr Space kSingle{.type = Scalar::float32};

TEST(Knn, AnyKUpToN) {
  for (const Space& space : {kSingle, Space{.box = Box::open()}}) {
    Trial trial(generate(Shape::clustered, 300, space), {.split = Split::ragged});
    for (const int k : {1, 2, 8, 9, 16, 17, 32, 33, 64, 65, 128, 300}) trial.checkKnn({.k = k});
  }
}

TEST(Knn, ManyTiesAtLargeK) {
  Trial(generate(Shape::lattice, 512, kSingle)).checkKnn({.k = 200});
  Trial(generate(Shape::coincident, 1000, kSingle)).checkKnn({.k = 150, .exclude_self = true});
}

// Rounding makes most distances in a shell of this lattice differ in their last bits, and leaves others equal.
TEST(Knn, ShellsOfALatticeAreCutAnywhere) {
  for (const Space& space : {kSingle, Space{.box = Box::open()}}) {
    Cloud lattice{space};
    for (int site = 0; site < 11 * 11 * 11; ++site) {
      for (const int step : {site % 11, site / 11 % 11, site / 121}) lattice.coordinates.push_back(step / 11.0);
    }
    Trial trial(shuffled(lattice));
    for (const int k : {3, 8, 16, 20, 32, 60, 128}) trial.checkKnn({.k = k, .exclude_self = k % 8 != 0});
    trial.checkKnn({.k = 30, .kth_only = true});
    trial.checkKnn({.k = 30, .max_distance = 0.16});
  }
}

TEST(Knn, CoordinatesRoundedToFewBits) {
  Cloud cloud = withIds(generate(Shape::clustered, 3000, kSingle), 50);
  for (double& x : cloud.coordinates) x = std::floor(x * 128) / 128;
  Trial trial(cloud);
  for (const int k : {8, 32, 50, 100}) trial.checkKnn({.k = k, .exclude_self = k == 8});
}

TEST(Knn, SeparateQueriesLieAnywhere) {
  for (const Box& box : {Box::open(), Box::periodic(1), Box{{1, 0, 2}}}) {
    const Space space{.type = Scalar::float32, .box = box};
    Trial trial(generate(Shape::clustered, 1500, space));
    const Cloud queries = scaled(generate(Shape::uniform, 400, space, 7), 9, -4);
    trial.checkKnn({.k = 5}, &queries);
    trial.checkKnn({.k = 100}, &queries);
  }
}

TEST(Knn, SeparateQueriesJoinACentredFrame) {
  Trial trial(scaled(generate(Shape::uniform, 800, kSingle), 1, -0.5));
  const Cloud queries = scaled(generate(Shape::uniform, 400, kSingle, 7), 4, -2);
  trial.checkKnn({.k = 8}, &queries);
}

TEST(Knn, NoQueriesOneQueryAndMoreQueriesThanPoints) {
  Trial trial(generate(Shape::uniform, 40), {.split = Split::ragged});
  for (const int count : {0, 1, 5000}) {
    const Cloud queries = generate(Shape::clustered, count, {}, 7);
    trial.checkKnn({.k = 3}, &queries);
  }
}

TEST(Knn, IdsBreakTiesAndNameTheResults) {
  for (const Shape shape : {Shape::lattice, Shape::coincident}) {
    Trial trial(withIds(generate(shape, 1000), std::int64_t{1} << 62));
    trial.checkKnn({.k = 10});
    trial.checkKnn({.k = 70, .exclude_self = true, .attributes = {trial.attribute(Scalar::int64, 1)}});
  }
}

TEST(Knn, SeparateQueriesExcludeThemselvesById) {
  Trial trial(withIds(generate(Shape::coincident, 900), 0));
  Cloud queries = trial.cloud;
  trial.checkKnn({.k = 8, .exclude_self = true}, &queries);
  // Now a query's id names a point elsewhere, or none.
  queries = withIds(generate(Shape::uniform, 1200, {}, 7), 30);
  trial.checkKnn({.k = 8, .exclude_self = true}, &queries);
  trial.checkKnn({.k = 899, .exclude_self = true}, &queries);
}

TEST(Knn, MaxDistanceLeavesPlacesEmpty) {
  Trial lattice(generate(Shape::lattice, 512, kSingle));
  for (const double reach : {0.0, 0.124, 0.125}) lattice.checkKnn({.k = 10, .max_distance = reach});
  Trial trial(generate(Shape::clustered, 1500, kSingle));
  trial.checkKnn({.k = 100, .exclude_self = true, .max_distance = 0.05});
  trial.checkKnn({.k = 8, .max_distance = 0.05, .kth_only = true});
  trial.checkKnn({.k = 8, .max_distance = 0.05, .attributes = {trial.attribute(Scalar::float32, 2)}});
}

TEST(Knn, KthOnly) {
  Trial trial(generate(Shape::clustered, 1500, kSingle));
  const Cloud queries = generate(Shape::uniform, 200, kSingle, 7);
  for (const int k : {1, 32, 500}) trial.checkKnn({.k = k, .kth_only = true});
  trial.checkKnn({.k = 20, .kth_only = true, .attributes = {trial.attribute(Scalar::int32, 2)}}, &queries);
}

TEST(Knn, Int32Indices) {
  Trial(generate(Shape::uniform, 1000, kSingle)).checkKnn({.k = 8, .max_distance = 0.1, .index_type = Scalar::int32});
  Trial(withIds(generate(Shape::lattice, 1000), 1 << 30)).checkKnn({.k = 80, .index_type = Scalar::int32});
}

TEST(Knn, TreeOrder) {
  Trial trial(generate(Shape::clustered, 1500, kSingle), {.split = Split::last});
  const Cloud queries = generate(Shape::uniform, 300, kSingle, 7);
  trial.checkKnn({.k = 16, .exclude_self = true, .tree_order = true});
  trial.checkKnn({.k = 70, .tree_order = true, .attributes = {trial.attribute(Scalar::float64, 1)}}, &queries);
}

TEST(Knn, AttributesOfEveryType) {
  Trial trial(generate(Shape::clustered, 1200), {.split = Split::ragged});
  const std::vector attributes{trial.attribute(Scalar::float32, 3), trial.attribute(Scalar::float64, 1),
                               trial.attribute(Scalar::int32, 1), trial.attribute(Scalar::int64, 5)};
  const Cloud queries = generate(Shape::uniform, 300, {}, 7);
  trial.checkKnn({.k = 7, .exclude_self = true, .attributes = attributes});
  trial.checkKnn({.k = 90, .attributes = attributes}, &queries);
}

TEST(Knn, BatchesHoldEachRowOnce) {
  Trial trial(generate(Shape::clustered, 1500, kSingle), {.split = Split::ragged, .memory = Memory::host});
  const Cloud queries = generate(Shape::uniform, 300, kSingle, 7);
  trial.checkBatches({.k = 12, .exclude_self = true, .attributes = {trial.attribute(Scalar::float32, 3)}});
  trial.checkBatches({.k = 100}, &queries);
}

TEST(Knn, FillsTheCallersBuffers) {
  for (const Memory memory : {Memory::host, nativeMemory()}) {
    Trial trial(generate(Shape::uniform, 1000, kSingle), {.memory = memory});
    const std::int64_t size = trial.tree.localSize() * 6;
    const auto buffer = [&](Scalar type) { return const_cast<void*>(trial.field(Reals(6000, -7), type, 6).data); };
    const Neighbours into{.distances = Array::borrow(static_cast<float*>(buffer(Scalar::float32)), size, memory),
                          .indices = Array::borrow(static_cast<std::int64_t*>(buffer(Scalar::int64)), size, memory)};
    const Neighbours found = trial.checkKnn({.k = 6}, nullptr, into);
    EXPECT_EQ(found.distances.data(), into.distances.data());
    EXPECT_EQ(found.indices.data(), into.indices.data());

    const Array labels = Array::borrow(into.indices.as<std::int64_t>().data(), trial.tree.localSize(), memory);
    trial.tree.fof({.link_length = 0.07}, labels);
    EXPECT_TRUE(same(trial.integers(labels), trial.mine(trial.oracle.labels(0.07))));
  }
}

// The same points as columns of wider records, backwards, in every other row, and as one array for each axis.
TEST(Knn, ReadsStridedPointsAndLeavesThemAlone) {
  for (const Memory memory : {Memory::host, nativeMemory()}) {
    Trial trial(generate(Shape::clustered, 700), {.memory = memory});
    const Integers rows = trial.myRows(700);
    const std::int64_t n = std::ssize(rows);
    Dealer alone({.memory = memory, .context = Context({.device = contextOptions().device})});
    const auto check = [&](std::int64_t first, std::int64_t rowStep, std::int64_t axisStep) {
      Reals storage(6 * n, NAN);
      for (std::int64_t i = 0; i < 3 * n; ++i) {
        storage[first + i / 3 * rowStep + i % 3 * axisStep] = trial.cloud.point(rows[i / 3])[i % 3];
      }
      auto* base = static_cast<double*>(const_cast<void*>(alone.field(storage).data));
      Points view =
          Points::separate<double>({base + first, base + first + axisStep, base + first + 2 * axisStep}, n, memory);
      view.strides.fill(rowStep * std::ptrdiff_t{sizeof(double)});
      const Tree tree(sharedContext(), view, {.box = Box::periodic(1)});
      trial.compareRows(tree.knn({.k = 4}), rows, {.k = 4}, trial.cloud);
      trial.compareRows(tree.knn({.k = 4, .queries = view}), rows, {.k = 4}, trial.cloud);
      EXPECT_TRUE(same(alone.reals(Array::borrow(base, 6 * n, memory)), storage));
    };
    check(2, 6, 1);
    check(3 * (n - 1), -3, 1);
    check(0, 1, n);
  }
}

TEST(Knn, ReadsAParticleStruct) {
  struct Particle {
    char flags;
    float position[3];
    std::int32_t id;
    double mass;
  };
  Trial trial(withIds(generate(Shape::lattice, 600, kSingle), 11), {.memory = Memory::host});
  const Integers rows = trial.myRows(600);
  std::vector<Particle> particles;
  for (const std::int64_t i : rows) {
    Particle& particle = particles.emplace_back();
    std::copy_n(trial.cloud.point(i).begin(), 3, particle.position);
    particle.id = static_cast<std::int32_t>(trial.cloud.id(i));
    particle.mass = static_cast<double>(i + 1);
  }
  const std::int64_t n = std::ssize(particles);
  const Tree tree(sharedContext(), Points::strided(particles[0].position, n, sizeof(Particle)),
                  {.box = Box::periodic(1), .ids = Field::strided(&particles[0].id, n, sizeof(Particle))});
  for (Particle& particle : particles) particle.position[0] = NAN;  // the tree has its own copy
  const KnnOptions options{.k = 9, .attributes = {Field::strided(&particles[0].mass, n, sizeof(Particle))}};
  trial.compareRows(tree.knn(options), rows, options, trial.cloud);
}

}  // namespace
}  // namespace kith::test
