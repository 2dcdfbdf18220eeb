#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "tests/domain/on_ranks.hpp"
#include "tests/support/oracle.hpp"

namespace kith::cpu {
namespace {

using test::Cloud;
using test::Shape;

class Decomposition : public OnRanks {
 protected:
  PointSource<double> sourceOf(const Cloud& cloud, const std::vector<GlobalIndex>& offsets) const {
    return PointSource<double>::of(shareOf(cloud, offsets), {.dimensions = 3});
  }

  /// The rank that a new partition gives each point, by global index.
  std::vector<i64> partition(const Cloud& cloud, const std::vector<GlobalIndex>& offsets) {
    const PointSource<double> points = sourceOf(cloud, offsets);
    const Buffer<u32> mine =
        Partition(runtime, points, unitCurve, offsets).ranksOf(device, points, unitCurve.hilbert, offsets[me]);
    std::vector<i64> owners(cloud.size(), -1);
    std::ranges::copy(mine.download(), owners.begin() + offsets[me]);
    comm.allReduce(owners, comm::Reduction::max);
    return owners;
  }

  /// Each of a share's two ends may be off by a point, or by `tolerance` of the share.
  void expectBalanced(const std::vector<i64>& owners, double tolerance) const {
    const double share = static_cast<double>(owners.size()) / ranks;
    EXPECT_NEAR(static_cast<double>(std::ranges::count(owners, me)), share, 2 + 2 * tolerance * share);
  }

  bool staysPut(const Cloud& cloud, const std::vector<GlobalIndex>& offsets) {
    const DistributedTree<double> tree(runtime, shareOf(cloud, offsets), {cloud.space.box}, {3, Scalar::float64});
    return !tree.ownership->partition;
  }

  const Curve unitCurve{{HilbertCurve::tableFor(3).data(), 3}, {.side = 1}};
};

/// Uniform points in order of x, so that consecutive ones fill a slab.
Cloud inSlabs(i64 count) {
  Cloud cloud = test::generate(Shape::uniform, count);
  for (i64 i = 0; i < count; ++i) cloud.coordinates[3 * i] = static_cast<double>(i) / static_cast<double>(count);
  return cloud;
}

Cloud inMortonOrder(const Cloud& cloud) {
  std::vector<std::pair<u64, i64>> keyed;
  for (i64 i = 0; i < cloud.size(); ++i) {
    u64 key = 0;
    for (int bit = 47; bit >= 0; --bit)
      key = 2 * key + (static_cast<u64>(cloud.point(i)[bit % 3] * 65536) >> bit / 3 & 1);
    keyed.emplace_back(key, i);
  }
  std::ranges::sort(keyed);
  Cloud sorted = cloud;
  for (i64 i = 0; i < cloud.size(); ++i) std::ranges::copy(cloud.point(keyed[i].second), &sorted.coordinates[3 * i]);
  return sorted;
}

/// Each point moves by up to `step` along each axis, and may leave the box.
Cloud jiggled(Cloud cloud, double step, u64 seed) {
  std::mt19937_64 random(seed);
  for (double& coordinate : cloud.coordinates) coordinate += std::uniform_real_distribution(-step, step)(random);
  return cloud;
}

Cloud periodic(Cloud cloud) {
  cloud.space.box = Box::periodic(1);
  return cloud;
}

TEST_F(Decomposition, SharesAreEqualHoweverThePointsLie) {
  for (const Shape shape : test::kShapes) {
    const Cloud cloud = test::generate(shape, 20000);
    SCOPED_TRACE(static_cast<int>(shape));
    expectBalanced(partition(cloud, evenOffsets(cloud.size())), 1e-3);
  }
}

TEST_F(Decomposition, AClumpFarSmallerThanABinIsStillSplit) {
  const Cloud cloud = test::scaled(test::generate(Shape::uniform, 5000), 1e-12, 0.3);
  expectBalanced(partition(cloud, evenOffsets(cloud.size())), 1e-3);
}

TEST_F(Decomposition, ASampleFixesTheSharesOfALargeSet) {
  const Cloud cloud = test::generate(Shape::clustered, i64{ranks} * 140000);
  expectBalanced(partition(cloud, evenOffsets(cloud.size())), 8e-3);
}

TEST_F(Decomposition, EmptyRanksChangeNothing) {
  for (const i64 count : {0, 2, 5000}) {
    const Cloud cloud = test::generate(Shape::clustered, count);
    std::vector<GlobalIndex> allOnTheLast(ranks, 0);
    allOnTheLast.push_back(count);
    const std::vector<i64> owners = partition(cloud, allOnTheLast);
    expectBalanced(owners, 1e-3);
    EXPECT_EQ(owners, partition(cloud, evenOffsets(count)));
  }
}

TEST_F(Decomposition, CoincidentPointsAreSplitByIndex) {
  const Cloud cloud = test::alongX(std::vector<double>(9000, 0.25));
  const std::vector<i64> owners = partition(cloud, evenOffsets(cloud.size()));
  expectBalanced(owners, 1e-3);
  EXPECT_TRUE(std::ranges::is_sorted(owners));
}

TEST_F(Decomposition, MostPointsShareARankWithTheirNearestNeighbour) {
  const Cloud cloud = test::generate(Shape::uniform, 8000);
  const std::vector<i64> owners = partition(cloud, evenOffsets(cloud.size()));
  const test::Oracle oracle(cloud);
  int apart = 0;
  for (i64 i = 0; i < 400; ++i) apart += owners[oracle.nearest(cloud.point(i), 1, i)[0].index] != owners[i] ? 1 : 0;
  EXPECT_LT(apart, 60);  // a random split would give over 260 on three ranks
}

TEST_F(Decomposition, CompactDomainsOfAboutEqualCountStayPut) {
  if (ranks == 1) GTEST_SKIP() << "needs several ranks";
  const Cloud slabs = inSlabs(100000);
  std::vector<GlobalIndex> offsets = evenOffsets(slabs.size());
  EXPECT_TRUE(staysPut(slabs, offsets));
  EXPECT_FALSE(staysPut(test::shuffled(slabs), offsets));
  const auto inPieces = [&](Shape shape) { return periodic(inMortonOrder(test::generate(shape, slabs.size()))); };
  EXPECT_TRUE(staysPut(inPieces(Shape::clustered), offsets));
  EXPECT_TRUE(staysPut(jiggled(inPieces(Shape::uniform), 0.002, 1), offsets)) << "with strays across the faces";
  const i64 share = offsets[1];
  offsets[1] = share + share / 10;
  EXPECT_TRUE(staysPut(slabs, offsets));
  offsets[1] = share + 2 * share / 3;
  EXPECT_FALSE(staysPut(slabs, offsets));
}

TEST_F(Decomposition, DomainsThatOverlapAreMoved) {
  if (ranks == 1) GTEST_SKIP() << "needs several ranks";
  Cloud cloud = test::generate(Shape::uniform, 100000);
  const std::vector<GlobalIndex> offsets = evenOffsets(cloud.size());
  for (i64 i = 0; i < offsets[1]; ++i) cloud.coordinates[3 * i] += 1;  // only the first rank's points lie apart
  EXPECT_FALSE(staysPut(cloud, offsets));
}

TEST_F(Decomposition, AnUpdateKeepsOwnersAndOrderUntilTheyArePoor) {
  const Cloud cloud = periodic(test::generate(Shape::uniform, 60000));
  const std::vector<GlobalIndex> offsets = evenOffsets(cloud.size());
  const DistributedTree<double> tree = treeOf(cloud);
  const DistributedTree<double> nudged(tree, shareOf(jiggled(cloud, 3e-4, 1), offsets));
  EXPECT_EQ(nudged.ownership, tree.ownership);
  EXPECT_TRUE(nudged.local.placedKeys && std::ranges::is_sorted(nudged.local.placedKeys->download()));
  std::vector<LocalIndex> order = nudged.local.points.localIndices.download();
  EXPECT_GT(comm.sum(order != tree.local.points.localIndices.download() ? 1 : 0), 0) << "some points cross a face";
  order.resize(nudged.owned());
  std::ranges::sort(order);
  EXPECT_EQ(std::ranges::adjacent_find(order), order.end());

  const DistributedTree<double> stirred(nudged, shareOf(jiggled(cloud, 0.3, 2), offsets));
  EXPECT_EQ(stirred.ownership == tree.ownership, ranks == 1);
  EXPECT_FALSE(stirred.local.placedKeys);
}

TEST_F(Decomposition, LocalIndicesAscendWithIds) {
  const Cloud cloud = test::withIds(test::generate(Shape::clustered, 3000), 1000);
  const std::vector<GlobalIndex> offsets = evenOffsets(cloud.size());
  const Points points = shareOf(cloud, offsets);
  const Field ids = Field::packed(cloud.ids.data() + offsets[me], points.count);
  const DistributedTree<double> tree(runtime, points, {cloud.space.box, ids}, {3, Scalar::float64});

  const std::vector<i64> owners = ownersIn(tree);
  std::vector<i64> expected;
  for (i64 i = 0; i < cloud.size(); ++i) {
    if (owners[i] == me) expected.push_back(cloud.ids[i]);
  }
  std::ranges::sort(expected);
  EXPECT_EQ(comm.sum(tree.owned()), cloud.size());
  EXPECT_EQ(tree.ownership->ids.value().download(), expected);
}

class TopTrees : public OnRanks {
 protected:
  void SetUp() override {
    if (ranks == 1) GTEST_SKIP() << "a single rank has no top tree";
  }

  static std::set<i64> reached(const DistributedTree<double>& tree, std::span<const double> at, double radius,
                               Targets targets) {
    const Point<double> point{{at[0], at[1], at[2]}};
    std::set<i64> found;
    const auto anyBox = [](u32 /*node*/, double /*gap*/) { return true; };
    const auto note = [&](u32 rank) {
      EXPECT_TRUE(found.insert(rank).second) << "rank " << rank << " was found twice";
      return true;
    };
    const TopTreeView<double>& top = tree.topTree.view();
    top.forRanksInReach({point, point}, radius * radius, targets, top.scope(targets, 0, false), anyBox, note);
    return found;
  }
};

TEST_F(TopTrees, FindEveryRankWithAPointInReachAndFewOthers) {
  for (const i64 count : {2, 20000}) {  // with 2, some ranks are empty
    const Cloud cloud = test::generate(Shape::uniform, count);
    const DistributedTree<double> tree = treeOf(cloud);
    const std::vector<i64> owners = ownersIn(tree);
    const test::Oracle oracle(cloud);
    const Cloud queries = test::generate(Shape::uniform, 200, {}, 7 + me);
    const auto ownersWithin = [&](i64 query, double radius) {
      std::set<i64> found;
      for (const auto& hit : oracle.within(queries.point(query), radius)) found.insert(owners[hit.index]);
      return found;
    };
    std::size_t needed = 0;
    std::size_t found = 0;
    for (i64 query = 0; query < queries.size(); ++query) {
      const std::set<i64> expected = ownersWithin(query, 0.08);
      const std::set<i64> actual = reached(tree, queries.point(query), 0.08, Targets::all);
      EXPECT_TRUE(std::ranges::includes(actual, expected)) << "query " << query;
      needed += expected.size();
      found += actual.size();
    }
    EXPECT_LE(found, needed + needed / 5);
  }
}

TEST_F(TopTrees, OfEachTwoRanksOneExportsToTheOther) {
  const Cloud cloud = test::generate(Shape::uniform, 1000);
  const DistributedTree<double> tree = treeOf(cloud);
  std::vector<i64> exportsTo(ranks, 0);
  for (const i64 rank : reached(tree, cloud.point(0), 2, Targets::half)) exportsTo[rank] = 1;
  const std::vector<i64> all = comm.allGather<i64>(exportsTo);
  for (int rank = 0; rank < ranks; ++rank) EXPECT_EQ(exportsTo[rank] + all[rank * ranks + me], rank == me ? 0 : 1);
  EXPECT_NEAR(std::ranges::count(exportsTo, 1), (ranks - 1) / 2.0, 0.5);
}

TEST_F(TopTrees, KnowEachRanksSmallestId) {
  const DistributedTree<double> tree = treeOf(test::generate(Shape::clustered, 5000));
  const std::vector<i64> owners = ownersIn(tree);
  const TopTreeView<double>& top = tree.topTree.view();
  std::vector<i64> smallest(ranks, -1);
  std::vector<i64> expected(ranks);
  for (u32 node = 0; node < top.end; node += top.nodes[node].rank == kNone ? 1 : top.nodes[node].size) {
    if (top.nodes[node].rank != kNone) smallest[top.nodes[node].rank] = top.nodes[node].smallestId;
  }
  for (int rank = 0; rank < ranks; ++rank) expected[rank] = std::ranges::find(owners, rank) - owners.begin();
  EXPECT_EQ(smallest, expected);
}

TEST_F(TopTrees, PlaceAQueryWithItsNearestPointsAndBoundItsSearch) {
  const Cloud cloud = inSlabs(40000);
  const DistributedTree<double> tree = treeOf(cloud);
  const test::Oracle oracle(cloud);
  const Cloud queries = test::scaled(test::generate(Shape::uniform, 100, {}, 7 + me), 1.04, -0.02);
  int misplaced = 0;
  for (i64 query = 0; query < queries.size(); ++query) {
    const std::span<const double> at = queries.point(query);
    const Point<double> point{{at[0], at[1], at[2]}};
    const u32 slab = std::clamp(static_cast<int>(at[0] * ranks), 0, ranks - 1);
    misplaced += tree.topTree.view().nearestRank(point) != slab ? 1 : 0;
    const double radius = std::sqrt(tree.topTree.view().limitHolding(point, 50, infinity<double>()));
    EXPECT_GE(oracle.within(at, radius).size(), 50);
    EXPECT_LT(radius, 1);
  }
  EXPECT_LT(misplaced, 15);
}

}  // namespace
}  // namespace kith::cpu
