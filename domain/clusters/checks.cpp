#include "domain/clusters/dbscan.hpp"
#include "domain/clusters/spanning_tree.hpp"
#include "support/require.hpp"

namespace kith {

void checkMinSamples(i64 minSamples) {
  require(minSamples >= 1, "min_samples is {}, but it must be at least 1", minSamples);
}

void checkOptions(const Runtime& /*runtime*/, const DbscanOptions& options, const TreeFacts& /*tree*/) {
  checkLength(options.eps, "radius eps");
  checkMinSamples(options.min_samples);
}

void checkOptions(const Runtime& /*runtime*/, const SpanningTreeOptions& options, const TreeFacts& tree) {
  checkMinSamples(options.min_samples);
  if (options.min_samples == 1) return;
  require(options.min_samples <= tree.total, "min_samples is {}, but there are only {} points", options.min_samples,
          tree.total);
  checkK(options.min_samples, tree.total, false);
}

}  // namespace kith
