#include "domain/exchange/query_export.hpp"

#include <numeric>

#include "domain/exchange/result_scatter.hpp"
#include "domain/knn/boundary.hpp"
#include "tests/domain/on_ranks.hpp"
#include "tests/support/oracle.hpp"

namespace kith::cpu {
namespace {

constexpr double kRadius = 0.09;

/// The queries are the tree's own points, and reach `kRadius`.
class QueryExport : public OnRanks {
 protected:
  /// The other ranks' points within reach of one of this rank's, nearest first.
  std::vector<test::Oracle::Hit> foreignNear(TreeIndex query) const {
    std::vector<test::Oracle::Hit> hits = oracle.within(cloud.point(globalIndexAt(tree, query)), kRadius);
    std::erase_if(hits, [&](const test::Oracle::Hit& hit) { return owners[hit.index] == me; });
    return hits;
  }

  const test::Cloud cloud = test::generate(test::Shape::clustered, 2000);
  const test::Oracle oracle{cloud};
  const DistributedTree<double> tree = treeOf(cloud);
  const std::vector<i64> owners = ownersIn(tree);
  const PointsView<double> queries = tree.local.view.points;
  const std::vector<i64> anyId = std::vector<i64>(queries.count, -1);
  const Reach<double> reach{Targets::others, {kRadius * kRadius}, true, anyId.data()};
  const Buffer<TreeIndex> boundary = findBoundaryQueries(tree, queries, reach);
};

TEST_F(QueryExport, QueriesMeetEveryForeignPointInReachOnceInRoundsOfBoundedSize) {
  for (const i64 most : {1 << 20, 40}) {
    std::vector<i64> counts(queries.count, 0);
    const auto countOwned = [&](const ExportRound<double>& round) {
      EXPECT_LE(round.exported.size(), most);
      EXPECT_LE(round.imported.count, most);
      std::vector<i64> found(round.imported.count, 0);
      for (i64 i = 0; i < round.imported.count; ++i) {
        const std::vector<double> squares = oracle.squares({round.imported(i).at, 3});
        for (i64 point = 0; point < cloud.size(); ++point) {
          found[i] += owners[point] == me && squares[point] <= round.limits.data()[i] ? 1 : 0;
        }
      }
      const std::vector<i64> answers = round.plan.backward(found.data()).download();
      for (i64 i = 0; i < round.exported.size(); ++i) counts[round.exported.data()[i]] += answers[i];
      return RoundResult::done();
    };
    exportQueries<double>(tree, queries, boundary.data(), boundary.size(), reach, most, countOwned);

    std::vector<i64> expected(queries.count);
    for (TreeIndex query = 0; query < queries.count; ++query) expected[query] = std::ssize(foreignNear(query));
    EXPECT_EQ(counts, expected) << "at most " << most;
    EXPECT_EQ(comm.sum(std::accumulate(expected.begin(), expected.end(), i64{0})) > 0, ranks > 1);
  }
}

TEST_F(QueryExport, InteriorQueriesAreNotExported) {
  const Buffer<TreeIndex> touching = findBoundaryQueries(tree, queries, {Targets::others, {0}});
  EXPECT_LT(comm.sum(touching.size()), cloud.size() / 4);
}

TEST_F(QueryExport, InnerLeavesHaveNoNeighbourOnAnotherRank) {
  if (ranks == 1) GTEST_SKIP() << "needs several ranks";
  const test::Cloud many = test::generate(test::Shape::clustered, 30000);
  const DistributedTree<double> large = treeOf(many);
  const std::vector<i64> ownerOf = ownersIn(large);
  const test::Oracle all(many);
  for (const i64 k : {5, 40}) {
    const std::vector<u32> outer = findOuterLeaves(large, {.k = k}).download();
    i64 inner = 0;
    for (TreeIndex point = 0; point < large.owned(); point += 37) {
      if (std::ranges::binary_search(outer, point / kWidth)) continue;
      ++inner;
      for (const auto& hit : all.nearest(many.point(globalIndexAt(large, point)), k)) EXPECT_EQ(ownerOf[hit.index], me);
    }
    EXPECT_GT(comm.sum(inner), 50);
  }
}

TEST_F(QueryExport, RowsReturnToTheRankAndRowThatGaveTheirQuery) {
  // All queries come from the last rank, and crowd into a corner.
  const test::Cloud separate = test::scaled(test::generate(test::Shape::uniform, me == ranks - 1 ? 500 : 0), 0.6);
  const Queries<double> given(tree, Points::interleaved(separate.coordinates.data(), separate.size()), {});
  std::vector<double> returned(separate.coordinates.size());
  const Array result(Array::borrow(returned.data(), 0).owner(), separate.size(), 3, Scalar::float64, Memory::host);
  given.forEachRound([&](const PlacedQueries<double>& placed) {
    const Buffer<double> rows = interleave<double>(device, placed.view, nullptr, placed.view.count, 3);
    ResultScatter(runtime, {result}, given, placed).deliver(result, rows.data());
  });
  EXPECT_EQ(returned, separate.coordinates);
}

}  // namespace
}  // namespace kith::cpu
