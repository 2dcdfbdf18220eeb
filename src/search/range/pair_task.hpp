#pragma once

#include "src/search/range/weights_view.hpp"

namespace kith {

/// A sum of products of weights, which would overflow one i128. Its value is `low + 2^64 high`.
struct ProductSum {
  i128 low;
  i128 high;

  KITH_HOST_DEVICE KITH_INLINE void add(i128 products) {
    low += static_cast<u64>(products);
    high += products >> 64;
  }

  /// Adds `weight * sum`, where `weight` is that of at most 32 points.
  KITH_HOST_DEVICE KITH_INLINE void add(i64 weight, i128 sum) {
    add(i128{weight} * static_cast<u64>(sum));
    high += i128{weight} * static_cast<i64>(sum >> 64);
  }
};

/// The number of pairs in a bin, and the sum of the products of their weights.
struct PairBin {
  i128 count;
  ProductSum weight;
};

/// Sorts the pairs of a query and a point into bins. Bin b takes those with `edges[b] < square <= edges[b + 1]`.
template <class Real>
struct PairTask {
  TreeView<Real> tree;
  PointsView<Real> queries;
  bool laterOnly = false;  ///< The queries are the tree's points, and each pairs only with those after it.

  const Real* edges = nullptr;  ///< At least two limits. They never fall, but they may repeat or be infinite.
                                ///< The first is negative if pairs at no distance count.
  int edgeCount = 0;

  // Either both sets of points have weights, or neither has.
  WeightsView weights;
  const i64* queryWeights = nullptr;  ///< In the order of `queries`. The last block is padded with zeros.

  PairBin* bins = nullptr;  ///< Added to.
};

namespace KITH_BACKEND::atomic {

/// The bin may be read only after all additions have ended.
KITH_DEVICE inline void addPairs(PairBin* bin, const PairBin& pairs) {
  if (pairs.count == 0) return;
  addWide(&bin->count, pairs.count);
  if (pairs.weight.low != 0) addWide(&bin->weight.low, pairs.weight.low);
  if (pairs.weight.high != 0) addWide(&bin->weight.high, pairs.weight.high);
}

}  // namespace KITH_BACKEND::atomic
}  // namespace kith
