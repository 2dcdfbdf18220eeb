// After `Tree::update`, every query gives what the oracle gives, and what a new tree gives.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "comm/communicator.hpp"
#include "tests/api/trial.hpp"
#include "tests/support/world.hpp"

namespace kith::test {
namespace {

/// Each coordinate moves by up to `reach`.
Cloud stepped(Cloud cloud, double reach, std::uint64_t seed) {
  const Reals steps = randomValues(std::ssize(cloud.coordinates), -reach, reach, seed);
  std::ranges::transform(cloud.coordinates, steps, cloud.coordinates.begin(), std::plus<>());
  return cloud;
}

/// Into the unit box, as a simulation keeps its particles.
Cloud wrapped(Cloud cloud) {
  for (double& coordinate : cloud.coordinates) coordinate -= std::floor(coordinate);
  return cloud;
}

/// In order of x, so that the ranks hold slabs.
Cloud inSlabs(const Cloud& cloud) {
  Integers order(cloud.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int64_t i) { return cloud.point(i)[0]; });
  Cloud sorted{cloud.space, {}, cloud.ids};
  for (const std::int64_t i : order) std::ranges::copy(cloud.point(i), std::back_inserter(sorted.coordinates));
  return sorted;
}

/// A tree that follows a cloud from step to step.
class Evolution : public Dealer {
 public:
  explicit Evolution(Cloud start, Layout layout = {})
      : Dealer(std::move(layout)), cloud(std::move(start)), tree(newTree()) {}

  /// Takes only the coordinates: the particles keep their ids.
  void moveTo(const Cloud& next) {
    cloud.coordinates = next.coordinates;
    tree.update(points(cloud));
  }

  void checkNeighboursAndGroups() {
    Trial trial(cloud, layout(), &tree);
    trial.checkKnn({.k = 5, .exclude_self = true});
    trial.checkFof(0.4 * spacing());
    EXPECT_EQ(sumOverRanks({tree.ownedSize()})[0], cloud.size());
  }

  void checkEverything() {
    checkNeighboursAndGroups();
    Trial trial(cloud, layout(), &tree);
    const Cloud queries = generate(Shape::uniform, 50, cloud.space, 99);
    trial.checkKnn({.k = 9, .attributes = {trial.attribute(Scalar::int64, 2)}}, &queries);
    trial.checkKnn({.k = 3, .tree_order = true});
    trial.checkRadius({.radius = 2 * spacing()}, &queries);
    trial.checkPairs({.edges = {0, spacing(), 2 * spacing()}}, &queries);

    const Tree fresh = newTree();
    const Field masses = field(randomValues(cloud.size(), 1, 2));
    const auto expectSame = [&](const char* name, auto ask) {
      EXPECT_TRUE(same(reals(ask(tree)), reals(ask(fresh)))) << name;
    };
    expectSame("counts", [&](const Tree& of) { return of.radiusCounts({.radius = 0.3 * spacing()}); });
    expectSame("densities", [&](const Tree& of) { return of.density({.k = 8, .masses = masses}).densities; });
    const PairOptions bins{.edges = {0, 0.1 * spacing(), 0.3 * spacing()}};
    EXPECT_TRUE(same(tree.pairs(bins).counts, fresh.pairs(bins).counts));

    const CatalogueOptions groups{.link_length = 0.4 * spacing(), .min_members = 2, .fields = {.masses = masses}};
    const Catalogue found = tree.catalogue(groups);
    const Catalogue right = fresh.catalogue(groups);
    EXPECT_EQ(found.total_groups, right.total_groups);
    for (const auto column : {&Catalogue::sizes, &Catalogue::labels, &Catalogue::masses, &Catalogue::centres,
                              &Catalogue::member_ids, &Catalogue::group_indices}) {
      EXPECT_TRUE(same(ofAllRanks(found.*column), ofAllRanks(right.*column)));
    }
  }

  /// Where a catalogue is cut into the ranks' blocks depends on the decomposition.
  Reals ofAllRanks(const Array& block) {
    comm::Communicator ranks(world());
    return ranks.allGatherUneven<double>(reals(block));
  }

  Cloud cloud;
  Tree tree;

 private:
  Tree newTree() { return {layout().context, points(cloud), {.box = cloud.space.box, .ids = ids(cloud)}}; }
  double spacing() const { return std::pow(cloud.size(), -1.0 / cloud.space.dimensions); }
};

/// Whether the points are given in slabs, which may stay where they are, or scattered.
class Update : public testing::TestWithParam<bool> {
 protected:
  static Cloud start(Shape shape, std::int64_t count, const Space& space = {}) {
    const Cloud cloud = generate(shape, count, space);
    return GetParam() ? inSlabs(cloud) : cloud;
  }
};

INSTANTIATE_TEST_SUITE_P(Given, Update, testing::Bool(),
                         [](const auto& layout) { return layout.param ? "InSlabs" : "Scattered"; });

TEST_P(Update, FollowsManySmallSteps) {
  Evolution run(start(Shape::uniform, 2000, {.type = Scalar::float32}));
  for (int step = 1; step <= 30; ++step) {
    run.moveTo(wrapped(stepped(run.cloud, 0.02, step)));
    if (step <= 2 || step % 7 == 0) run.checkNeighboursAndGroups();
  }
  run.checkEverything();
}

TEST_P(Update, RepairsTheOrderOfManyPoints) {
  Evolution run(start(Shape::clustered, 20'000, {.type = Scalar::float32}));
  for (int step = 1; step <= 3; ++step) run.moveTo(wrapped(stepped(run.cloud, 1e-4, step)));
  run.checkNeighboursAndGroups();

  Cloud next = run.cloud;  // a few jump far
  for (std::size_t i = 0; i < next.coordinates.size(); i += 1999) next.coordinates[i] += 0.5;
  run.moveTo(wrapped(next));
  run.checkEverything();
}

TEST_P(Update, FollowsPointsAcrossPeriodicFaces) {
  Evolution run(start(Shape::uniform, 1500));
  for (const double shift : {0.01, 0.03, 0.4}) {
    run.moveTo(wrapped(scaled(run.cloud, 1, shift)));
    run.checkNeighboursAndGroups();
  }
  run.moveTo(stepped(run.cloud, 0.02, 1));  // left for Kith to wrap
  run.checkEverything();
}

TEST_P(Update, FollowsAShuffleAndACollapse) {
  Evolution run(start(Shape::clustered, 1500));
  run.moveTo(shuffled(run.cloud));
  run.checkEverything();
  for (const Shape shape : {Shape::coincident, Shape::lattice, Shape::uniform}) {
    run.moveTo(generate(shape, 1500));
    run.checkNeighboursAndGroups();
  }
}

TEST_P(Update, ChangesItsFrame) {
  Evolution run(start(Shape::uniform, 1000, {.type = Scalar::float32}));
  for (const double shift : {-0.5, 0.01, -0.01, 0.5}) {  // centred on 0, just beyond that, and back
    run.moveTo(scaled(run.cloud, 1, shift));
    run.checkEverything();
  }
}

TEST_P(Update, FollowsAnOpenBoxThatGrowsAndShrinks) {
  for (const Space& space : {Space{.box = {}}, Space{.dimensions = 2, .box = {{1, 0}}}}) {
    Evolution run(start(Shape::uniform, 1000, space));
    for (const double factor : {1.02, 1000.0, 0.0005}) {
      run.moveTo(scaled(run.cloud, factor, -0.01));
      run.checkNeighboursAndGroups();
    }
    run.checkEverything();
  }
}

TEST_P(Update, GivesResultsInTheMemoryOfTheNewPoints) {
  Evolution run(start(Shape::uniform, 500));
  for (const Memory memory : {Memory::host, nativeMemory()}) {
    Dealer dealer({.memory = memory});
    run.tree.update(dealer.points(run.cloud));
    Trial(run.cloud, dealer.layout(), &run.tree).checkFof(0.05);
  }
}

TEST_P(Update, KeepsIdsAndEmptyRanks) {
  for (const Split split : {Split::even, Split::ragged, Split::last}) {
    Evolution run(withIds(start(Shape::lattice, 1000), std::int64_t{1} << 40), {.split = split});
    run.moveTo(run.cloud);
    run.checkNeighboursAndGroups();
    run.moveTo(wrapped(scaled(run.cloud, 1, 1.0 / 64)));
    run.checkNeighboursAndGroups();
    run.moveTo(shuffled(run.cloud));
    run.checkEverything();
  }
}

TEST_P(Update, LeavesCopiesWithTheOldPoints) {
  Evolution run(start(Shape::uniform, 1000));
  Evolution old = run;
  run.moveTo(wrapped(stepped(run.cloud, 0.01, 1)));
  old.checkNeighboursAndGroups();
  old.moveTo(wrapped(stepped(old.cloud, 0.01, 2)));
  run.checkNeighboursAndGroups();
  old.checkNeighboursAndGroups();
  if (sharedContext().ranks() == 1) return;
  expectError("ranks disagree", [&] { (sharedContext().rank() == 0 ? old : run).tree.knn({.k = 1}); });
}

TEST_P(Update, LeavesTheTreeUsableWhenItFails) {
  Evolution run(start(Shape::uniform, 1000, {.box = {}}));
  Cloud bad = stepped(run.cloud, 0.01, 1);
  bad.coordinates[std::size_t{3} * 777] = NAN;
  expectError("point 777 has a coordinate that is NaN", [&] { run.tree.update(run.points(bad)); });
  expectError("overflow", [&] { run.tree.update(run.points(scaled(run.cloud, 1e200))); });
  expectError("float32", [&] { run.tree.update(run.points(generate(Shape::uniform, 1000, {3, Scalar::float32}))); });
  expectError("dimensions", [&] { run.tree.update(run.points(generate(Shape::uniform, 1000, {2}))); });
  Points fewer = run.points(run.cloud);
  if (sharedContext().rank() == sharedContext().ranks() - 1) --fewer.count;
  expectError("points", [&] { run.tree.update(fewer); });

  run.checkNeighboursAndGroups();
  run.moveTo(stepped(run.cloud, 0.01, 2));
  run.checkNeighboursAndGroups();
}

TEST(UpdateOf, FewPointsOrNone) {
  Evolution none(generate(Shape::uniform, 0));
  none.moveTo(none.cloud);
  EXPECT_EQ(none.tree.fof({.link_length = 1}).rows(), 0);

  Evolution two(alongX({0.125, 0.25}));
  two.moveTo(alongX({0.125, 0.75}));
  Trial(two.cloud, {}, &two.tree).expectRow(0, {1}, {0.375});
}

TEST(UpdateOf, AnEmptyRankTakesAnyType) {
  Evolution run(generate(Shape::uniform, 500), {.split = Split::last, .memory = Memory::host});
  run.cloud = wrapped(stepped(run.cloud, 0.01, 1));
  const Points mine = run.points(run.cloud);
  run.tree.update(mine.count > 0 ? mine : Points{.dimensions = 1, .type = Scalar::float32});
  run.checkNeighboursAndGroups();
}

}  // namespace
}  // namespace kith::test
