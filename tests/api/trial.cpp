#include "tests/api/trial.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "api/bindings/arguments.hpp"
#include "support/environment.hpp"

namespace kith::test {
namespace {

constexpr std::int64_t kPairsToCompare = 3'000'000;
constexpr std::int64_t kFewestRows = 100;
constexpr std::int64_t kMostNeighbours = 100'000'000;  // of a result whose every row is checked

std::int64_t attributeOf(std::int64_t index, int width, int component) { return index * width + component + 1; }

template <class T>
std::vector<T> slice(const std::vector<T>& values, std::int64_t begin, std::int64_t end) {
  return {values.begin() + begin, values.begin() + end};
}

template <class T>
std::vector<T> rowOf(const std::vector<T>& values, std::int64_t row, std::int64_t columns) {
  return slice(values, row * columns, (row + 1) * columns);
}

/// The places in `from` of the points with these ids; -1 for an id that none has.
Integers placesOf(Integers ids, const Cloud& from) {
  if (from.ids.empty()) return ids;
  for (std::int64_t& id : ids) {
    const auto found = std::ranges::find(from.ids, id);
    id = found == from.ids.end() ? -1 : found - from.ids.begin();
  }
  return ids;
}

Integers sumOver(const Context& context, Integers values) {
  bindings::communicatorOf(context).allReduce(values, comm::Reduction::sum);
  return values;
}

void expectEachQueryOnce(const Context& context, const Integers& queries, std::int64_t total) {
  Integers times(total);
  for (const std::int64_t query : queries) {
    if (query >= 0 && query < total) ++times[query];
  }
  EXPECT_TRUE(same(sumOver(context, times), Integers(total, 1)));
}

}  // namespace

Trial::Trial(Cloud whole, Layout layout, const Tree* built)
    : Dealer(std::move(layout)),
      cloud(std::move(whole)),
      oracle(cloud),
      tree(built != nullptr ? *built
                            : Tree(this->layout().context, points(cloud), {.box = cloud.space.box, .ids = ids(cloud)})),
      trace_(__FILE__, __LINE__, describe(cloud)) {
  EXPECT_EQ(tree.size(), cloud.size());
  EXPECT_EQ(tree.localSize(), shareOf(cloud.size()).size());
  const std::string forced = environmentText("KITH_TRANSPORT");
  if (!forced.empty() && this->layout().context.ranks() > 1 && tree.transport() != "threads") {
    EXPECT_EQ(tree.transport(), forced);
  }
}

Integers Trial::myRows(std::int64_t total) const {
  Integers rows(shareOf(total).size());
  std::iota(rows.begin(), rows.end(), shareOf(total).begin);
  return rows;
}

bool Trial::isSampled(std::int64_t query, const Cloud& from) const {
  const std::int64_t rows = std::max(kFewestRows, kPairsToCompare / (cloud.size() + 1));
  return bruteForceOnly || query % (from.size() / rows | 1) == 0 || query == from.size() - 1;
}

const QuickOracle& Trial::quickOracle() { return quickOracle_ ? *quickOracle_ : quickOracle_.emplace(cloud, oracle); }

template <class Options>
const Cloud& Trial::addQueries(Options& options, const Cloud* queries) {
  if (queries == nullptr) return cloud;
  options.queries = points(*queries);
  options.query_ids = ids(*queries);
  return *queries;
}

Field Trial::attribute(Scalar type, int width) {
  Reals values;
  for (std::int64_t i = 0; i < cloud.size(); ++i) {
    for (int component = 0; component < width; ++component) values.push_back(attributeOf(i, width, component));
  }
  return field(values, type, width);
}

void Trial::compareRows(const Neighbours& found, const Integers& queryOfRow, const KnnOptions& options,
                        const Cloud& from) {
  const std::int64_t columns = options.kth_only ? 1 : options.k;
  ASSERT_EQ(found.distances.type(), cloud.space.type);
  ASSERT_EQ(found.indices.type(), options.index_type);
  ASSERT_EQ(found.distances.rows(), std::ssize(queryOfRow));
  ASSERT_EQ(found.distances.columns(), columns);
  ASSERT_EQ(found.indices.size(), found.distances.size());
  ASSERT_EQ(found.attributes.size(), options.attributes.size());
  Dealer reader({.memory = found.distances.memory(), .context = layout().context});
  const Reals distances = reader.reals(found.distances);
  const Integers indices = reader.integers(found.indices);
  std::vector<Integers> attributes;
  for (std::size_t a = 0; a < options.attributes.size(); ++a) {
    ASSERT_EQ(found.attributes[a].type(), options.attributes[a].type);
    ASSERT_EQ(found.attributes[a].size(), found.distances.size() * options.attributes[a].width);
    attributes.push_back(reader.integers(found.attributes[a]));
  }

  for (std::int64_t row = 0; row < std::ssize(queryOfRow); ++row) {
    const std::int64_t query = queryOfRow[row];
    ASSERT_TRUE(query >= 0 && query < from.size()) << query;
    if (!isSampled(query, from) && from.size() * options.k > kMostNeighbours) continue;
    const std::int64_t excluded = options.exclude_self ? from.id(query) : Oracle::kNobody;
    auto hits = isSampled(query, from) ? oracle.nearest(from.point(query), options.k, excluded)
                                       : quickOracle().nearest(from.point(query), options.k, excluded);
    hits.erase(hits.begin(), hits.end() - columns);
    Reals rightDistances;
    Integers rightIndices;
    for (Oracle::Hit& hit : hits) {
      if (hit.square > oracle.squareOf(options.max_distance)) hit = {INFINITY, -1, -1};
      rightDistances.push_back(oracle.rootOf(hit.square));
      rightIndices.push_back(hit.id);
    }
    ASSERT_TRUE(same(rowOf(distances, row, columns), rightDistances)) << "query " << query << ", k = " << options.k;
    ASSERT_TRUE(same(rowOf(indices, row, columns), rightIndices)) << "query " << query << ", k = " << options.k;
    for (std::size_t a = 0; a < attributes.size(); ++a) {
      const int width = options.attributes[a].width;
      Integers right;
      for (const Oracle::Hit& hit : hits) {
        for (int c = 0; c < width; ++c) right.push_back(hit.index < 0 ? 0 : attributeOf(hit.index, width, c));
      }
      ASSERT_TRUE(same(rowOf(attributes[a], row, columns * width), right)) << "attribute " << a << ", query " << query;
    }
  }
}

Neighbours Trial::checkKnn(KnnOptions options, const Cloud* queries, const Neighbours& into) {
  const Cloud& from = addQueries(options, queries);
  Neighbours found = tree.knn(options, into);
  EXPECT_EQ(found.distances.memory(), layout().memory);
  const Integers rows = options.tree_order ? placesOf(integers(found.query_indices), from) : myRows(from.size());
  if (options.tree_order) expectEachQueryOnce(layout().context, rows, from.size());
  compareRows(found, rows, options, from);
  return found;
}

int Trial::checkBatches(KnnOptions options, const Cloud* queries) {
  const Cloud& from = addQueries(options, queries);
  Dealer reader({.context = layout().context});
  Integers seen;
  int batches = 0;
  tree.knnBatches(options, [&](const Neighbours& batch) {
    const Integers rows = placesOf(reader.integers(batch.query_indices), from);
    compareRows(batch, rows, options, from);
    seen.insert(seen.end(), rows.begin(), rows.end());
    ++batches;
  });
  expectEachQueryOnce(layout().context, seen, from.size());
  return batches;
}

void Trial::checkFof(double linkLength) { expectLabels(linkLength, oracle.labels(linkLength)); }

void Trial::expectLabels(double linkLength, const Integers& labels) {
  EXPECT_TRUE(same(integers(tree.fof({.link_length = linkLength})), mine(labels))) << "link length " << linkLength;
}

void Trial::expectRow(std::int64_t row, const Integers& indices, const Reals& distances) {
  const std::int64_t k = std::ssize(indices);
  const Neighbours found = checkKnn({.k = k, .exclude_self = true});
  const Share share = shareOf(cloud.size());
  if (row < share.begin || row >= share.end) return;
  EXPECT_TRUE(same(rowOf(integers(found.indices), row - share.begin, k), indices));
  EXPECT_TRUE(distances.empty() || same(rowOf(reals(found.distances), row - share.begin, k), distances));
}

void Trial::checkRadius(RadiusOptions options, const Cloud* queries, const Reals& radii) {
  const Cloud& from = addQueries(options, queries);
  if (!radii.empty()) options.radii = field(radii);
  const Integers counts = integers(tree.radiusCounts(options));
  const NeighbourLists lists = tree.radiusSearch(options);
  const Integers offsets = integers(lists.offsets);
  ASSERT_EQ(static_cast<bool>(lists.distances), options.distances);
  ASSERT_EQ(lists.indices.type(), options.index_type);
  const Reals distances = options.distances ? reals(lists.distances) : Reals();
  const Integers indices = integers(lists.indices);

  const Integers rows = myRows(from.size());
  ASSERT_EQ(counts.size(), rows.size());
  Integers sums{0};
  for (const std::int64_t count : counts) sums.push_back(sums.back() + count);
  ASSERT_TRUE(same(offsets, sums));
  ASSERT_EQ(std::ssize(distances), options.distances ? sums.back() : 0);
  ASSERT_EQ(std::ssize(indices), sums.back());

  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::int64_t query = rows[row];
    const double radius = radii.empty() ? options.radius : radii[query];
    const std::int64_t excluded = options.exclude_self ? from.id(query) : Oracle::kNobody;
    auto hits = isSampled(query, from) ? oracle.within(from.point(query), radius, excluded)
                                       : quickOracle().within(from.point(query), radius, excluded);
    const Integers list = slice(indices, sums[row], sums[row + 1]);
    if (!options.sort) {
      std::unordered_map<std::int64_t, std::size_t> placeOf;
      for (std::size_t place = 0; place < list.size(); ++place) placeOf[list[place]] = place;
      std::ranges::sort(hits, {}, [&](const Oracle::Hit& hit) { return placeOf[hit.id]; });
    }
    Reals rightDistances;
    Integers rightIndices;
    for (const Oracle::Hit& hit : hits) {
      rightDistances.push_back(oracle.rootOf(hit.square));
      rightIndices.push_back(hit.id);
    }
    ASSERT_TRUE(same(list, rightIndices)) << "query " << query << ", r = " << radius;
    if (!options.distances) continue;
    ASSERT_TRUE(same(slice(distances, sums[row], sums[row + 1]), rightDistances)) << "query " << query;
  }
}

PairCounts Trial::checkPairs(PairOptions options, const Cloud* others) {
  if (others != nullptr) options.others = points(*others);
  const Cloud& from = others != nullptr ? *others : cloud;
  Reals edges;
  for (const double edge : options.edges) edges.push_back(oracle.squareOf(edge));
  Integers right(edges.size() + 1);  // with the pairs that are too near, and too far
  for (const std::int64_t i : myRows(from.size())) {
    const Reals squares = oracle.squares(from.point(i));
    for (std::int64_t j = 0; j < (others != nullptr ? cloud.size() : i); ++j) {
      ++right[std::lower_bound(edges.begin(), edges.end(), squares[j]) - edges.begin()];
    }
  }
  PairCounts found = tree.pairs(options);
  EXPECT_TRUE(same(found.counts, slice(sumOver(layout().context, right), 1, std::ssize(edges))));
  return found;
}

}  // namespace kith::test
