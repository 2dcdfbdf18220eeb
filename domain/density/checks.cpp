#include <cmath>

#include "domain/density/density.hpp"
#include "domain/density/kernels.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

i64 countQueries(const DensityOptions& options, const TreeFacts& tree) {
  return options.queries ? options.queries->count : tree.given;
}

/// Those that have smoothing lengths.
i64 countOwners(const DensityOptions& options, const TreeFacts& tree) {
  return options.mode == SumMode::gather ? countQueries(options, tree) : tree.given;
}

void checkWeighted(const DensityOptions& options, int dimensions) {
  require(
      options.kernel != SphKernel::top_hat,
      "a top-hat weighs all neighbours alike, so take its length from the k-th neighbour, not from a weighted number");
  if (options.queries && options.mode == SumMode::gather) return;
  const double own = ownWeight(shapeOf<double>(options.kernel, dimensions, options.gaussian_cutoff), dimensions);
  require(static_cast<double>(options.k) > own * (1 + 1e-6),
          "a point alone weighs {:.4g} neighbours under this kernel, so a weighted k must be more than that, not {}",
          own, options.k);
}

void checkLengths(const Runtime& runtime, const DensityOptions& options, const TreeFacts& tree) {
  require(!options.length || !options.lengths, "give one smoothing length or an array of them, not both");
  if (!options.length && !options.lengths) {
    checkK(options.k, tree.total, false);
    if (options.weighted) checkWeighted(options, tree.kind.dimensions);
    return;
  }
  require(!options.weighted, "smoothing lengths are either given or found from a weighted number of neighbours");
  checkField(runtime, options.lengths, countOwners(options, tree), 1, Values::real, "smoothing lengths");
  if (!options.length) return;
  const double rounded = tree.kind.type == Scalar::float32 ? static_cast<float>(*options.length) : *options.length;
  require(rounded > 0 && std::isfinite(rounded), "the smoothing length must be positive and finite in {}, not {}",
          nameOf(tree.kind.type), *options.length);
}

}  // namespace

void checkOptions(const Runtime& runtime, const DensityOptions& options, const TreeFacts& tree) {
  require(options.mode != SumMode::symmetric, "the mode of a density is gather or scatter");
  require(options.gaussian_cutoff > 0 && options.gaussian_cutoff <= kLargestGaussianCutoff,
          "the Gaussian's cutoff must be above 0 and at most {}, not {}", kLargestGaussianCutoff,
          options.gaussian_cutoff);
  checkLengths(runtime, options, tree);
  if (options.queries) checkPointsLike(runtime, *options.queries, tree.kind, "queries");
  require(!options.queries || !options.exclude_self,
          "separate queries are not among the points, so they have no self to exclude");
  checkField(runtime, options.masses, tree.given, options.field ? 1 : 0, Values::real, "masses");
  checkField(runtime, options.field, tree.given, 0, Values::real, "field values");
}

void checkOptions(const Runtime& runtime, const DensityGradientOptions& options, const TreeFacts& tree) {
  const DensityOptions& density = options.density;
  checkOptions(runtime, density, tree);
  const i64 queries = countQueries(density, tree);
  const i64 owners = countOwners(density, tree);
  require(density.field || !options.d_means, "derivatives of means were given, but no field");
  checkField(runtime, options.d_densities, queries, greater(density.masses.width, 1), Values::real,
             "derivatives of the densities");
  checkField(runtime, options.d_means, queries, density.field.width, Values::real, "derivatives of the means");
  checkField(runtime, options.d_smoothing_lengths, owners, 1, Values::real, "derivatives of the smoothing lengths");
  checkField(runtime, options.found_lengths, owners, 1, Values::real, "smoothing lengths");
}

void refuseZeroLengths(const char* need) {
  fail(ErrorCode::invalid_argument,
       "so many points coincide that a smoothing length is zero, and {} needs positive ones; raise k, remove the "
       "repeated points, or give the lengths",
       need);
}

}  // namespace kith
