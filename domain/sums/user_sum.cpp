#include "domain/sums/user_sum.hpp"

#include <algorithm>

#include "domain/sums/kth_neighbours.hpp"
#include "domain/sums/neighbour_sum.hpp"
#include "domain/sums/tree_order.hpp"
#include "src/search/sums/neighbour_pair.hpp"

#ifdef __CUDACC__
#include "src/search/sums/sum_source.hpp"
#endif

namespace kith::KITH_BACKEND {
namespace {

/// Of the set that has them, by tree index.
template <class Real>
struct Radii {
  Buffer<Real> radii;
  Buffer<Real> limits;
  Buffer<i64> endIds;  ///< Only if they come from the k-th neighbour.
};

template <class Real>
Radii<Real> findRadii(const DistributedTree<Real>& owners, const DistributedTree<Real>& tree,
                      const SumOptions& options) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const i64 count = paddedCount(owners);
  if (options.k > 0) {
    KthNeighbours<Real> kth = findKthNeighbours(owners, tree, options.k, options.exclude_self);
    const Real* const squares = kth.squares.data();
    i64* const ids = kth.ids.data();
    forEach(device, count, [=] KITH_DEVICE(i64 i) { ++ids[i]; });
    return {tabulate<Real>(device, count, [=] KITH_DEVICE(i64 i) { return rootOf(squares[i]); }),
            std::move(kth.squares), std::move(kth.ids)};
  }

  Buffer<double> given;
  if (options.radii) {
    given = readReals(runtime, options.radii, "radii");
    const auto isValid = [at = given.data()] KITH_DEVICE(i64 i) -> bool { return at[i] >= 0; };
    requireEach(runtime, given.size(), 1, isValid, "radii", "negative");
    given = inTreeOrder(owners, std::move(given));
  }
  const Limits<double> radius{options.radius.value_or(0), given.data()};
  return {tabulate<Real>(device, count, [=] KITH_DEVICE(i64 i) { return static_cast<Real>(radius[i]); }),
          tabulate<Real>(device, count, [=] KITH_DEVICE(i64 i) { return limitOf<Real>(radius[i]); }),
          {}};
}

template <class Real>
struct UserRows {
  Buffer<Real> values;
  i64 width = 1;
};

/// For each point of `tree`: its radius, or NaN if `radii` is null, and then its attributes. Collective.
template <class Real>
UserRows<Real> packRows(const DistributedTree<Real>& tree, const Real* radii, const std::vector<Field>& attributes,
                        const char* name) {
  Device& device = tree.runtime.device;
  i64 width = 1;
  for (const Field& attribute : attributes) width += attribute.width;
  UserRows<Real> rows{{device, tree.owned() * width}, width};
  Real* const out = rows.values.data();
  forEach(device, tree.owned(),
          [=] KITH_DEVICE(i64 i) { out[i * width] = radii != nullptr ? radii[i] : notANumber<Real>(); });
  const LocalIndex* const localIndices = tree.local.view.points.localIndices;
  i64 first = 1;
  for (const Field& attribute : attributes) {
    const i64 columns = attribute.width;
    const Buffer<double> owned = tree.toOwners(readReals(tree.runtime, attribute, name), columns);
    const double* const values = owned.data();
    forEach(device, tree.owned(), [=] KITH_DEVICE(i64 i) {
      for (i64 column = 0; column < columns; ++column) {
        out[i * width + first + column] = static_cast<Real>(values[localIndices[i] * columns + column]);
      }
    });
    first += columns;
  }
  return rows;
}

template <class Real>
SumFunction<Real> compiledFunction(const Device& device, const CompiledSum& compiled, int terms, int dimensions) {
  const auto launch = [=, &device](SumKernel kernel, i64 blocks, const void* arguments) {
    if (kernel != SumKernel::teams && dimensions != compiled.dimensions) return false;
    const char* const problem = compiled.launch(static_cast<int>(kernel), blocks, arguments, device.stream());
    if (problem != nullptr)
      throw Error(ErrorCode::device, std::string("the functor's kernel could not start: ") + problem);
    return true;
  };
  return {terms, *static_cast<const AnyFunctor*>(compiled.functor),
          reinterpret_cast<typename SumTask<Real>::AddHits>(compiled.add_hits), launch};
}

template <class Real>
SumFunction<Real> sourceFunction([[maybe_unused]] const DistributedTree<Real>& tree, const SumOptions& options) {
  SourceConstants members{};
  std::copy_n(options.constants.data(), options.constants.size(), members.constants);
  SumFunction<Real> function{options.terms, AnyFunctor::of(members)};
#ifdef __CUDACC__
  const int axes = tree.dimensions();
  function.launch =
      launcherOf(tree.runtime.device, wrapSource(options.source, scalar_of<Real>, axes, options.terms), axes);
#endif
  return function;
}

}  // namespace

template <class Real>
Sums sumForUser(const DistributedTree<Real>& tree, const CompiledSum* compiled, const SumOptions& options,
                const Sums& into) {
  const PointsAndQueries<Real> sets(tree, options.queries);
  const DistributedTree<Real>& queries = sets.queries();
  const DistributedTree<Real>& owners = sets.owners(options.mode);
  Sums result{makeRows(owners, into.found_radii, 1, queries.memory, "radii"),
              makeRows(queries, into.sums, options.terms, queries.memory, "sums")};

  const Radii<Real> reach = findRadii(owners, tree, options);
  const Real* const radii = reach.radii.data();
  const UserRows<Real> ofPoints = packRows(tree, &owners == &tree ? radii : nullptr, options.attributes, "attributes");
  UserRows<Real> ofSeparate;
  if (!sets.areSame())
    ofSeparate = packRows(queries, &owners == &queries ? radii : nullptr, options.query_attributes, "query attributes");
  const UserRows<Real>& ofQueries = sets.areSame() ? ofPoints : ofSeparate;

  const SumSide<Real> asking{queries, rowsOf(ofQueries.values, ofQueries.width),
                             options.mode != SumMode::scatter ? &reach.limits : nullptr,
                             options.mode == SumMode::gather && options.k > 0 ? &reach.endIds : nullptr};
  const SumSide<Real> asked{tree, rowsOf(ofPoints.values, ofPoints.width),
                            options.mode != SumMode::gather ? &reach.limits : nullptr};
  const SumFunction<Real> function =
      compiled != nullptr ? compiledFunction<Real>(tree.runtime.device, *compiled, options.terms, tree.dimensions())
                          : sourceFunction(tree, options);
  const Buffer<ReproducibleSum<Real>> found = sumOverNeighbours(asking, asked, function, options.exclude_self);

  const ReproducibleSum<Real>* const sums = found.data();
  const i64 terms = options.terms;
  deliverRows(owners, result.found_radii, [=] KITH_DEVICE(i64 i, i64 /*column*/) { return radii[i]; });
  deliverRows(queries, result.sums, [=] KITH_DEVICE(i64 i, i64 term) { return sums[i * terms + term].value(); });
  return result;
}

KITH_INSTANTIATE(sumForUser);

}  // namespace kith::KITH_BACKEND
