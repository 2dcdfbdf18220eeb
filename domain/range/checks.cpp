#include "domain/range/pairs.hpp"
#include "domain/range/radius.hpp"
#include "support/require.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const RadiusOptions& options, const TreeFacts& tree) {
  checkQueries(runtime, options.queries, options.query_ids, options.exclude_self, tree.kind);
  if (!options.radii) checkLength(options.radius, "radius");
  checkField(runtime, options.radii, options.queries ? options.queries->count : tree.given, 1, Values::real, "radii");
  checkIndexType(options.index_type, tree.largestId);
}

void checkOptions(const Runtime& runtime, const PairOptions& options, const TreeFacts& tree) {
  require(options.edges.size() >= 2, "bins need at least 2 edges, not {}", options.edges.size());
  for (const double edge : options.edges) checkLength(edge, "edges of the bins");
  for (std::size_t i = 1; i < options.edges.size(); ++i) {
    require(options.edges[i] > options.edges[i - 1], "the edges of the bins must ascend, but {} follows {}",
            options.edges[i], options.edges[i - 1]);
  }
  checkField(runtime, options.weights, tree.given, 1, Values::real, "weights");
  require(options.others || !options.other_weights, "weights were given for other points, but no other points");
  if (options.others) {
    checkPointsLike(runtime, *options.others, tree.kind, "other points");
    checkField(runtime, options.other_weights, options.others->count, 1, Values::real, "other weights");
  }
}

}  // namespace kith
