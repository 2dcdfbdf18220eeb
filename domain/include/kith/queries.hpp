// The options and results of each query. Per-point fields are in the order in which this rank gave its points.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "kith/arrays.hpp"

namespace kith {

struct TreeOptions {
  Box box;
  Field ids;  ///< Distinct, non-negative integers that stand in for indices in ties and results.
};

struct KnnOptions {
  std::int64_t k = 0;
  std::optional<Points> queries;  ///< By default, the tree's own points.
  bool exclude_self = false;      ///< Leaves out the point with the query's own index or id.
  Field query_ids;                ///< Needed to exclude self from separate queries.
  /// Farther points are left out: their places hold infinity, index -1 and attributes of zero.
  double max_distance = std::numeric_limits<double>::infinity();
  bool kth_only = false;  ///< Gives one column, the k-th neighbour, in place of k.
  Scalar index_type = Scalar::int64;
  bool tree_order = false;        ///< Leaves each row on the rank, and in the order, in which it was computed.
  std::vector<Field> attributes;  ///< Per-point values to return at each neighbour.
};

/// One row for each query, ascending by (distance, index).
struct Neighbours {
  Array distances;
  Array indices;
  std::vector<Array> attributes;  ///< Each has `k * width` columns. Integers of 8 and 16 bits come back as int32.
  Array query_indices;  ///< In tree order and in batches: the int64 index, or id if given, of each row's query.
};

/// Receives rows in tree order, in the memory where they were computed. The arrays are complete when it is called.
using BatchCallback = std::function<void(const Neighbours&)>;

struct FofOptions {
  double link_length = -1;  ///< Points link at this distance or less.
};

struct RadiusOptions {
  double radius = -1;  ///< Points count at this distance or less.
  Field radii;         ///< One radius for each query, in place of `radius`.
  std::optional<Points> queries;
  bool exclude_self = false;
  Field query_ids;

  // These shape lists.
  bool sort = true;  ///< By (distance, index). Otherwise a list's order may differ between devices and ranks.
  bool distances = true;
  Scalar index_type = Scalar::int64;
};

/// The neighbours of query `i` are entries `offsets[i]` to `offsets[i + 1]`.
struct NeighbourLists {
  Array offsets;  ///< int64
  Array distances;
  Array indices;
};

enum class SphKernel { cubic_spline, wendland_c2 };

struct DensityOptions {
  std::int64_t k = 32;  ///< The kernel falls to zero at the k-th neighbour, counting the point itself.
  SphKernel kernel = SphKernel::cubic_spline;
  Field masses;  ///< By default, 1.
  Field field;   ///< Values to average over the kernel.
  std::optional<Points> queries;
};

/// One row for each query, in the points' precision.
struct Densities {
  Array smoothing_lengths;  ///< h, the distance to the k-th neighbour.
  Array densities;          ///< sum(m W(r, h)); infinite where h is 0.
  Array means;              ///< sum(m W field) / sum(m W), if a field was given.
};

struct PairOptions {
  std::vector<double> edges;     ///< Ascending. A bin holds the pairs with low < distance <= high.
  std::optional<Points> others;  ///< Counts pairs of a tree point and one of these, not pairs within the tree.
  Field weights;                 ///< A pair weighs the product of its points' weights, which are 1 by default.
  Field other_weights;           ///< Each set is rounded to 2^-57 of its largest weight, and then summed exactly.
};

/// One value for each bin, the same on every rank. A pair counts once.
struct PairCounts {
  std::vector<std::int64_t> counts;
  std::vector<double> weighted;  ///< Empty without weights.
  /// Pairs (weighted, if so) over those of a uniform field, less 1. Empty unless every axis is periodic, and NaN for
  /// a bin that reaches past half the box.
  std::vector<double> correlation;
};

}  // namespace kith
