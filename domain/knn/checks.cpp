#include "domain/knn/neighbours.hpp"
#include "support/require.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const KnnOptions& options, const TreeFacts& tree) {
  checkK(options.k, tree.total - (options.exclude_self ? 1 : 0), options.exclude_self);
  checkLength(options.max_distance, "maximum distance");
  checkIndexType(options.index_type, tree.largestId);
  checkQueries(runtime, options.queries, options.query_ids, options.exclude_self, tree.kind);
  for (const Field& attribute : options.attributes) {
    require(static_cast<bool>(attribute), "an attribute has no values");
    checkField(runtime, attribute, tree.given, 0, Values::any, "attributes");
  }
}

}  // namespace kith
