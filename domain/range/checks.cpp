#include <algorithm>

#include "domain/range/pairs.hpp"
#include "domain/range/radius.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

constexpr std::size_t kMostBins = 1 << 22;  // in two coordinates, where a slip easily asks for billions

/// The edges must rise from the one at `strictFrom` on.
void checkEdges(const std::vector<double>& edges, const char* bins, std::size_t strictFrom = 0) {
  require(edges.size() >= 2, "{} need at least 2 edges, not {}", bins, edges.size());
  const std::string name = fmt::format("edges of the {}", bins);
  for (const double edge : edges) checkLength(edge, name.c_str());
  for (std::size_t i = strictFrom + 1; i < edges.size(); ++i) {
    require(edges[i] > edges[i - 1], "the {} must ascend, but {} follows {}", name, edges[i], edges[i - 1]);
  }
}

void checkSecondEdges(const PairOptions& options, int dimensions) {
  const bool hasMu = !options.mu_edges.empty();
  require(!hasMu || options.pi_edges.empty(), "give the edges of bins of pi or of mu, not both");
  const std::vector<double>& edges = hasMu ? options.mu_edges : options.pi_edges;
  if (edges.empty()) return;
  const char* const name = hasMu ? "bins of mu" : "bins of pi";
  checkEdges(edges, name);
  require(!hasMu || edges.back() <= 1, "mu is at most 1, but its last edge is {}", edges.back());
  require(dimensions == 3, "{} need points in 3 dimensions, not {}", name, dimensions);
  require(options.edges.size() - 1 <= kMostBins / (edges.size() - 1), "{} by {} bins are more than the limit of {}",
          options.edges.size() - 1, edges.size() - 1, kMostBins);
}

}  // namespace

void checkOptions(const Runtime& runtime, const RadiusOptions& options, const TreeFacts& tree) {
  checkQueries(runtime, options.queries, options.query_ids, options.exclude_self, tree.kind);
  if (!options.radii) checkLength(options.radius, "radius");
  checkField(runtime, options.radii, options.queries ? options.queries->count : tree.given, 1, Values::real, "radii");
  checkIndexType(options.index_type, tree.largestId);
}

void checkOptions(const Runtime& runtime, const PairOptions& options, const TreeFacts& tree) {
  checkEdges(options.edges, "bins", options.include_zero ? 1 : 0);
  require(!options.include_zero || options.edges.front() == 0,
          "pairs at zero separation can be included only if the first edge is 0, not {}", options.edges.front());
  checkSecondEdges(options, tree.kind.dimensions);
  checkField(runtime, options.weights, tree.given, 1, Values::real, "weights");
  require(options.others || !options.other_weights, "weights were given for other points, but no other points");
  if (options.others) {
    checkPointsLike(runtime, *options.others, tree.kind, "other points");
    checkField(runtime, options.other_weights, options.others->count, 1, Values::real, "other weights");
  }
}

void checkObserver(const Space<double>& space, Scalar type, const Bounds<double>& bounds,
                   const Bounds<double>& others) {
  Point<double> longest{};  // sum of two positions
  for (int axis = 0; axis < space.dimensions; ++axis) {
    require(!isFinite(space.period[axis]), "the midpoint's line of sight needs an open box, not a periodic one");
    longest[axis] = 2 * std::max({-bounds.low[axis], bounds.high[axis], -others.low[axis], others.high[axis], 0.0});
  }
  require(
      squareFits(longest, space.dimensions, type),
      "the points are so far from the observer that their squared distances would overflow {}; use a larger unit of "
      "length",
      nameOf(type));
}

}  // namespace kith
