#include "domain/sums/user_sum.hpp"
#include "kith/internal/hash.hpp"
#include "src/search/sums/neighbour_pair.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

constexpr int kMostTerms = 64;

void checkAttributes(const Runtime& runtime, const std::vector<Field>& attributes, i64 count, const char* name) {
  for (const Field& attribute : attributes) {
    require(static_cast<bool>(attribute), "one of the {} has no values", name);
    checkField(runtime, attribute, count, 0, Values::real, name);
  }
}

}  // namespace

void checkOptions(const Runtime& runtime, const SumOptions& options, const TreeFacts& tree) {
  const int reaches = (options.k != 0 ? 1 : 0) + (options.radius ? 1 : 0) + (options.radii ? 1 : 0);
  require(reaches == 1, "a sum needs exactly one of k, a radius and radii, but was given {}", reaches);
  if (options.k != 0) checkK(options.k, tree.total - (options.exclude_self ? 1 : 0), options.exclude_self);
  if (options.radius) checkLength(*options.radius, "radius");
  require(options.terms >= 1 && options.terms <= kMostTerms, "a sum has 1 to {} terms, not {}", kMostTerms,
          options.terms);
  checkAttributes(runtime, options.attributes, tree.given, "attributes");
  require(options.queries || options.query_attributes.empty(), "query attributes were given without queries");
  if (options.queries) {
    checkPointsLike(runtime, *options.queries, tree.kind, "queries");
    require(!options.exclude_self, "separate queries are not among the points, so they have no self to exclude");
    require(options.mode != SumMode::symmetric, "a symmetric sum is over the tree's own points, and takes no queries");
    checkAttributes(runtime, options.query_attributes, options.queries->count, "query attributes");
  }
  const bool ofQueries = options.queries && options.mode == SumMode::gather;
  checkField(runtime, options.radii, ofQueries ? options.queries->count : tree.given, 1, Values::real, "radii");
}

void checkFunctor(const Runtime& runtime, const CompiledSum* compiled, const SumOptions& options,
                  const TreeFacts& tree) {
  const bool onGpu = runtime.device.memory() == Memory::device;
  if (compiled == nullptr) {
    require(!options.source.empty(), "the sum has no source");
    require(options.constants.size() <= SourceConstants::kMost, "a sum takes at most {} constants, not {}",
            SourceConstants::kMost, options.constants.size());
    require(onGpu, "a sum is compiled from source only for the GPU, but this tree is on the CPU");
    return;
  }
  require(std::string_view(compiled->headers) == KITH_INTERNAL_HASH,
          "the functor was compiled with the headers of another Kith than this library; compile it again");
  require(options.source.empty() && options.constants.empty(), "a functor takes no source and no constants");
  require(compiled->type == tree.kind.type, "the functor was compiled for {}, but the tree is {}",
          nameOf(compiled->type), nameOf(tree.kind.type));
  require(!onGpu || compiled->launch != nullptr,
          "the tree is on the GPU, but the functor was not compiled by nvcc; do that, or give the context the CPU");
}

}  // namespace kith
