#pragma once

#include "tests/api/dealer.hpp"
#include "tests/api/quick_oracle.hpp"

namespace kith::test {

/// A tree over a cloud, whose answers are compared with the oracle's, bit for bit. Each check is collective.
/// Of a large cloud, a sample of rows is compared with brute force, and all the others with the quick oracle.
class Trial : public Dealer {
 public:
  /// Builds a tree of the cloud, unless one is given.
  explicit Trial(Cloud whole, Layout layout = {}, const Tree* built = nullptr);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  /// An attribute whose values `checkKnn` can tell from a neighbour's index.
  Field attribute(Scalar type, int width);

  /// The queries come from `queries`, if it is given, with their ids.
  Neighbours checkKnn(KnnOptions options, const Cloud* queries = nullptr, const Neighbours& into = {});
  /// Returns the number of batches on this rank.
  int checkBatches(KnnOptions options, const Cloud* queries = nullptr);
  void checkFof(double linkLength);
  /// Checks both counts and lists. `radii` is empty or has one value for each query.
  void checkRadius(RadiusOptions options, const Cloud* queries = nullptr, const Reals& radii = {});
  /// Checks the counts.
  PairCounts checkPairs(PairOptions options, const Cloud* others = nullptr);

  /// Compares with an answer worked out by hand, as well as with the oracle. Self is excluded.
  void expectRow(std::int64_t row, const Integers& indices, const Reals& distances = {});
  void expectLabels(double linkLength, const Integers& labels);

  /// Compares row r of `found` with the oracle's answer for query `queryOfRow[r]`.
  void compareRows(const Neighbours& found, const Integers& queryOfRow, const KnnOptions& options, const Cloud& from);

  /// This rank's part of 0, 1, ..., `total` - 1.
  Integers myRows(std::int64_t total) const;

  const Cloud cloud;
  const Oracle oracle;
  const Tree tree;
  bool bruteForceOnly = false;  ///< Compares every row with brute force, however large the cloud.

 private:
  template <class Options>
  const Cloud& addQueries(Options& options, const Cloud* queries);
  bool isSampled(std::int64_t query, const Cloud& from) const;
  const QuickOracle& quickOracle();

  std::optional<QuickOracle> quickOracle_;  ///< Made when first needed.
  testing::ScopedTrace trace_;
};

}  // namespace kith::test
