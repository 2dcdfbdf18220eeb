// The options and results of each query. Per-point fields are in the order in which this rank gave its points.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "kith/arrays.hpp"

namespace kith {

/// For the constructor of `Tree`.
struct TreeOptions {
  Box box;    ///< By default, open space.
  Field ids;  ///< Distinct, non-negative integers that stand in for indices in ties and results.
};

/// For `Tree::knn` and `Tree::knnBatches`.
struct KnnOptions {
  std::int64_t k = 0;             ///< The number of neighbours, from 1. It must be set.
  std::optional<Points> queries;  ///< By default, the tree's own points.
  bool exclude_self = false;      ///< Leaves out the point with the query's own index or id.
  Field query_ids;                ///< Needed to exclude self from separate queries.
  /// Farther points are left out: their places hold infinity, index -1 and attributes of zero.
  double max_distance = std::numeric_limits<double>::infinity();
  bool kth_only = false;              ///< Gives one column, the k-th neighbour, in place of k.
  Scalar index_type = Scalar::int64;  ///< int64 or int32.
  bool tree_order = false;            ///< Leaves each row on the rank, and in the order, in which it was computed.
  std::vector<Field> attributes;      ///< Per-point values to return at each neighbour.
};

/// One row for each query, ascending by (distance, index).
struct Neighbours {
  Array distances;                ///< k columns, in the points' precision.
  Array indices;                  ///< k columns of indices, or of ids if the tree has them.
  std::vector<Array> attributes;  ///< Each has `k * width` columns. Integers of 8 and 16 bits come back as int32.
  Array query_indices;  ///< In tree order and in batches: the int64 index, or id if given, of each row's query.
};

/// Receives rows in tree order, in the memory where they were computed. The arrays are complete when it is called.
using BatchCallback = std::function<void(const Neighbours&)>;

/// For `Tree::fof`.
struct FofOptions {
  double link_length = -1;  ///< Points link at this distance or less. It must be set.
};

/// A *core point* has at least `min_samples` points, itself among them, at a distance of `eps` or less. Core points
/// link as friends do. Any other point joins its nearest core point within `eps`, and of two the first, or is noise.
struct DbscanOptions {
  double eps = -1;  ///< In the points' unit. It must be set.
  std::int64_t min_samples = 5;
  bool return_core = false;  ///< Also gives `Clusters::core`.
};

/// One row for each point.
struct Clusters {
  Array labels;  ///< int64: the smallest index in the point's cluster, or -1 for noise.
  Array core;    ///< int32, with `return_core`: 1 for a core point, and otherwise 0.
};

/// For `Tree::spanningTree`.
struct SpanningTreeOptions {
  /// Above 1, an edge is as long as the mutual reachability of its ends: the largest of their distance and of each
  /// one's distance to its `min_samples`-th nearest point, counting itself.
  std::int64_t min_samples = 1;
};

/// The N - 1 edges, ascending by (length, i, j). Each rank holds a consecutive block with as many as it gave points,
/// but the last rank that gave any holds one fewer.
struct SpanningTree {
  Array i;       ///< int64: the index, or id, of one end.
  Array j;       ///< int64: that of the other end, which is the greater.
  Array length;  ///< In the points' precision.
};

/// For `Tree::radiusCounts` and `Tree::radiusSearch`. Give `radius` or `radii`.
struct RadiusOptions {
  double radius = -1;             ///< Points count at this distance or less.
  Field radii;                    ///< One radius for each query, in place of `radius`.
  std::optional<Points> queries;  ///< By default, the tree's own points.
  bool exclude_self = false;      ///< Leaves out the point with the query's own index or id.
  Field query_ids;                ///< Needed to exclude self from separate queries.

  // Only for `Tree::radiusSearch`.
  bool sort = true;       ///< By (distance, index). Otherwise a list's order may differ between devices and ranks.
  bool distances = true;  ///< If false, the lists have only indices.
  Scalar index_type = Scalar::int64;  ///< int64 or int32.
};

/// The neighbours of query `i` are entries `offsets[i]` to `offsets[i + 1]`.
struct NeighbourLists {
  Array offsets;    ///< int64, with one more row than there are queries.
  Array distances;  ///< In the points' precision; unset if they were not asked for.
  Array indices;    ///< Indices, or ids if the tree has them.
};

/// Whose radius, or smoothing length, makes a point a neighbour of a query.
enum class SumMode {
  gather,     ///< The query's.
  scatter,    ///< The point's.
  symmetric,  ///< Either's. Only for `SumOptions`, with no separate queries.
};

/// The shape of W(r, h). Each is normalised within h. docs/neighbour-sums.md gives the formulas.
enum class SphKernel { cubic_spline, wendland_c2, wendland_c4, wendland_c6, top_hat, linear, quadratic, gaussian };

/// The kernel W(r, h) ends at the smoothing length h. Each query has one or, in scatter mode, each of the tree's
/// points.
struct DensityOptions {
  std::int64_t k = 32;  ///< h is the distance to the k-th nearest of the tree's points, counting the point itself.
  SphKernel kernel = SphKernel::cubic_spline;
  Field masses;  ///< By default, 1. Without a `field` there may be several columns, which give a density each.
  Field field;   ///< Values to average over the kernel.
  std::optional<Points> queries;  ///< By default, the tree's own points.

  bool weighted = false;           ///< h is such that the volume within h, times sum(W), is k, as in SPH codes.
  std::optional<double> length;    ///< One h for all, in place of k.
  Field lengths;                   ///< Each one's h, in place of k.
  SumMode mode = SumMode::gather;  ///< `gather` or `scatter`.
  bool exclude_self = false;       ///< Leaves a point out of its own sums. It still counts toward k.
  double gaussian_cutoff = 3;      ///< h over the Gaussian's standard deviation.
};

/// One row for each query, in the points' precision.
struct Densities {
  Array smoothing_lengths;  ///< h. In scatter mode it has a row for each of the tree's points instead.
  Array densities;          ///< sum(m W(r, h)); infinite where h is 0.
  Array means;              ///< sum(m W field) / sum(m W), if a field was given; NaN where that divides by zero.
};

/// For any function L of a density's results. Its derivatives in those are shaped like them, and are zero by default.
struct DensityGradientOptions {
  DensityOptions density;     ///< The options of the call to `Tree::density`.
  Field d_densities;          ///< The derivatives of L in `Densities::densities`.
  Field d_means;              ///< Those in `Densities::means`.
  Field d_smoothing_lengths;  ///< Those in `Densities::smoothing_lengths`.
  Field found_lengths;  ///< The density's `smoothing_lengths`, if you have them, which spares searching for them again.
};

/// The derivatives of L in each input of the density, in the points' precision and the queries' kind of memory.
struct DensityGradients {
  Array d_points;   ///< Includes the way in which smoothing lengths that were not given follow the positions.
  Array d_queries;  ///< If there are separate ones.
  Array d_masses;   ///< Whether masses were given or not.
  Array d_field;    ///< If one was given.
  Array d_lengths;  ///< If they were given. For one `length`, add up all rows.
};

/// For your own sum over neighbours. Give one of `k`, `radius` and `radii`.
struct SumOptions {
  /// Gathers exactly the k points that kNN finds. In the other modes, each point's radius is its distance to the k-th.
  std::int64_t k = 0;
  std::optional<double> radius;  ///< Points count at this distance or less.
  Field radii;                   ///< One for each query or, unless the mode is gather, for each of the tree's points.
  SumMode mode = SumMode::gather;
  std::optional<Points> queries;        ///< By default, the tree's own points.
  bool exclude_self = false;            ///< Leaves a point out of its own sum, and out of its k.
  std::vector<Field> attributes;        ///< Of the tree's points. They are rounded to the points' precision.
  std::vector<Field> query_attributes;  ///< Of separate queries.

  // For `Tree::sum`. A functor of "kith/sum.hpp" needs none of these.
  std::string source;  ///< Defines `void neighbour_terms(const kith::NeighbourPair<Real>&, const double*, Real*)`.
  int terms = 0;       ///< How many values that function writes to its last argument.
  std::vector<double> constants;  ///< Its second argument. Changing them compiles nothing.
};

/// In the points' precision.
struct Sums {
  Array found_radii;  ///< With the rows of `SumOptions::radii`.
  Array sums;         ///< A row for each query, with a column for each term.
};

/// How "kith/sum.hpp" hands the library the code that it has compiled for a functor.
struct CompiledSum {
  const char* headers = "";  ///< Their hash.
  Scalar type = Scalar::float32;
  int dimensions = 0;
  const void* functor = nullptr;
  void (*add_hits)() = nullptr;
  /// Returns null, or else what went wrong.
  const char* (*launch)(int kernel, std::int64_t blocks, const void* arguments, void* stream) = nullptr;
};

/// An axis, or the direction from the origin to the middle of each pair.
enum class LineOfSight { x, y, z, midpoint };

/// For `Tree::pairs`.
struct PairOptions {
  std::vector<double> edges;     ///< Ascending. A bin holds the pairs with low < distance <= high.
  std::optional<Points> others;  ///< Counts pairs of a tree point and one of these, not pairs within the tree.
  Field weights;                 ///< A pair weighs the product of its points' weights, which are 1 by default.
  Field other_weights;           ///< Each set is rounded to 2^-57 of its largest weight, and then summed exactly.
  /// Second bins, of the separation along the line of sight. `edges` are then those of r_p, the separation across it.
  /// pi and mu have no sign, and their first bin includes its lower edge.
  std::vector<double> pi_edges;
  std::vector<double> mu_edges;  ///< Or second bins of the cosine of the angle to the line of sight, from 0 to 1.
  LineOfSight line_of_sight = LineOfSight::z;  ///< For pi and mu. `midpoint` needs an open box.
  bool include_zero = false;  ///< The first bin includes its lower edge, which must be 0. Its upper one may be 0 too.
};

/// The same on every rank. A pair counts once. With second bins, there is a row of them for each bin of `edges`.
struct PairCounts {
  std::vector<std::int64_t> counts;  ///< The number of pairs in each bin.
  std::vector<double> weighted;      ///< The sums of their weights; empty without weights.
  /// Pairs (weighted, if so) over those of a uniform field, less 1. Empty unless every axis is periodic, and NaN for
  /// a bin that reaches past half the box.
  std::vector<double> correlation;
  std::vector<double> projected_correlation;  ///< w_p for each bin of r_p, if there is a correlation in bins of pi.
  /// Orders 0, 2 and 4 for each bin of distance, if there is a correlation in bins of mu that run from 0 to 1.
  std::vector<double> multipoles;
};

}  // namespace kith
