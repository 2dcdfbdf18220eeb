#include "domain/density/nearest_rows.hpp"

#include "domain/density/kernels.hpp"
#include "domain/exchange/result_scatter.hpp"
#include "domain/input/fields.hpp"
#include "domain/knn/batches.hpp"

namespace kith::KITH_BACKEND {
namespace {

template <class Real>
struct BatchDensities {
  Buffer<Real> lengths;
  Buffer<Real> densities;
  Buffer<Real> means;
};

/// Calls `visit(square, index)` for a batch's entries from `begin` to `end` in turn. `indices` may be null. Adjacent
/// GPU threads read different rows, which is slow unless each reads several entries at once.
template <class Real, class Visit>
KITH_DEVICE KITH_INLINE void forEntries(const Real* squares, const LocalIndex* indices, i64 begin, i64 end,
                                        Visit visit) {
  for (i64 quad = begin / 4; 4 * quad < end; ++quad) {
    const Quad<Real> someSquares = reinterpret_cast<const Quad<Real>*>(squares)[quad];
    const auto someIndices =
        indices != nullptr ? reinterpret_cast<const Quad<LocalIndex>*>(indices)[quad] : Quad<LocalIndex>{};
    KITH_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (4 * quad + i >= begin && 4 * quad + i < end) visit(someSquares.at[i], someIndices.at[i]);
    }
  }
}

/// Sums run in double precision and in neighbour order, so they are the same everywhere.
template <class Real>
BatchDensities<Real> sumNeighbours(Device& device, const NeighbourBatch<Real>& batch, const DensityOptions& options,
                                   OwnedAndGhosts<double> masses, OwnedAndGhosts<double> field) {
  const i64 k = options.k;
  const int dimensions = batch.queries.view.dimensions;
  const KernelShape<double> kernel = shapeOf<double>(options.kernel, dimensions, options.gaussian_cutoff);
  const bool hasMasses = static_cast<bool>(options.masses);
  const LocalIndex* const selves = options.exclude_self ? batch.queries.view.localIndices : nullptr;
  const i64 count = batch.size();
  BatchDensities<Real> sums{{device, count}, {device, count}, {device, count * field.width}};
  const Real* const squares = batch.squares.data();
  const LocalIndex* const indices = batch.indices.data();
  forEach(device, count,
          [=, lengths = sums.lengths.data(), densities = sums.densities.data(), means = sums.means.data()]
          KITH_DEVICE(i64 query) {
            const double h = lengths[query] = squareRoot(squares[(query + 1) * k - 1]);
            const LocalIndex excluded = selves != nullptr ? selves[query] : kNoPoint;
            const auto weigh = [&](i64 component) {
              double sum = 0;
              const LocalIndex* const needed = hasMasses || selves != nullptr || component >= 0 ? indices : nullptr;
              forEntries(squares, needed, query * k, (query + 1) * k, [&](Real square, LocalIndex index) {
                if (index == excluded) return;
                const double shape = kernel.value(h > 0 ? rootOf(square) / h : 0);
                const double weight = hasMasses ? *masses(index) * shape : shape;
                sum += component < 0 ? weight : weight * field(index)[component];
              });
              return sum;
            };
            const double total = weigh(-1);
            double density = total / kernel.volume;
            for (int axis = 0; axis < dimensions && total != 0; ++axis) density /= h;
            densities[query] = static_cast<Real>(density);
            for (i64 component = 0; component < field.width; ++component) {
              means[query * field.width + component] =
                  total != 0 ? static_cast<Real>(weigh(component) / total) : notANumber<Real>();
            }
          });
  return sums;
}

}  // namespace

template <class Real>
Densities sumNearestRows(const DistributedTree<Real>& tree, const DensityOptions& options, const Densities& into) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const Queries<Real> queries(tree, options.queries, {});
  const i64 width = options.field.width;
  const auto make = [&](const Array& lent, i64 columns, const char* name) {
    return columns > 0 ? makeResult(runtime, lent, queries.given, columns, scalar_of<Real>, queries.memory, name)
                       : Array();
  };
  Densities result{make(into.smoothing_lengths, 1, "smoothing lengths"), make(into.densities, 1, "densities"),
                   make(into.means, width, "means")};

  const auto owned = [&](const Field& field, const char* name) {
    return field ? tree.toOwners(readReals(runtime, field, name), field.width) : Buffer<double>();
  };
  const Buffer<double> masses = owned(options.masses, "masses");
  const Buffer<double> field = owned(options.field, "field values");
  NeighbourRequest request{.k = options.k};
  request.attributes = {{masses.data(), options.masses ? i64{sizeof(double)} : 0},
                        {field.data(), width * i64{sizeof(double)}}};
  forEachBatch<Real>(tree, queries, request, [&](NeighbourBatch<Real>& batch) {
    const Ghosts& ghosts = batch.ghosts;
    const u32 count = batch.ids.ownedCount;
    const BatchDensities<Real> sums =
        sumNeighbours(device, batch, options, {masses.data(), ghosts.attribute<double>(0), count},
                      {field.data(), ghosts.attribute<double>(1), count, width});

    const ResultScatter scatter(runtime, {result.smoothing_lengths, result.densities, result.means}, queries,
                                batch.queries);
    scatter.deliver(result.smoothing_lengths, sums.lengths.data());
    scatter.deliver(result.densities, sums.densities.data());
    if (options.field) scatter.deliver(result.means, sums.means.data());
  });
  return result;
}

KITH_INSTANTIATE(sumNearestRows);

}  // namespace kith::KITH_BACKEND
