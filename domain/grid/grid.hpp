#pragma once

#include "domain/density/density.hpp"
#include "domain/grid/layout.hpp"

namespace kith {

/// The options with which `Tree::density` gives each point the same kernel.
inline DensityOptions smoothingOf(const GridOptions& options) {
  return {.k = options.k,
          .kernel = options.kernel,
          .weighted = options.weighted,
          .length = options.length,
          .lengths = options.lengths,
          .gaussian_cutoff = options.gaussian_cutoff};
}

inline void checkOptions(const Runtime& runtime, const GridOptions& options, const TreeFacts& tree) {
  checkGridShape(options, tree.kind.dimensions);
  checkOptions(runtime, smoothingOf(options), tree);
  checkField(runtime, options.masses, tree.given, 1, Values::real, "masses");
  checkField(runtime, options.field, tree.given, 0, Values::real, "field values");
}

KITH_ON_BOTH_BACKENDS(template <class Real>
                      Grid fillGrid(const DistributedTree<Real>& tree, const GridOptions& options))

}  // namespace kith
