#include "domain/density/smoother.hpp"

#include "domain/sums/neighbour_sum.hpp"
#include "src/search/sums/functions.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr int kColumnsAtOnce = 4;

/// The rows of `WeightedKernel` for `terms` columns from `first` on. Sources that scatter carry their normalisation.
template <class Real>
Buffer<double> sourceRows(Device& device, i64 count, Weights::View weights, i64 first, i64 terms, bool scatters,
                          Normaliser<Real> normalise) {
  const i64 width = scatters ? terms + 1 : terms;
  Buffer<double> rows(device, count * width);
  double* const out = rows.data();
  forEach(device, count, [=] KITH_DEVICE(i64 i) {
    for (i64 term = 0; term < terms; ++term) {
      const double weight = first + term < weights.columns ? weights(i, first + term) : 0;
      out[i * width + term] = scatters ? normalise(weight, i) : weight;
    }
    if (scatters) out[i * width + terms] = inverseOf(normalise.lengths[i]);
  });
  return rows;
}

}  // namespace

Weights weigh(Device& device, const DensityOptions& options, Buffer<double> masses, const Buffer<double>& field) {
  if (!options.field) return {std::move(masses), greater(options.masses.width, 1), !options.masses};
  const i64 width = options.field.width;
  const Weights::View mass{masses.data(), 1};
  const double* const values = field.data();
  return {tabulate<double>(device, field.size() / width * (width + 1),
                           [=] KITH_DEVICE(i64 i) {
                             const i64 point = i / (width + 1);
                             const i64 column = i % (width + 1);
                             return mass(point, 0) * (column > 0 ? values[point * width + column - 1] : 1);
                           }),
          width + 1};
}

template <class Real>
Buffer<Real> Smoother<Real>::limits(Device& device, bool includesEdge) const {
  const Real* const values = lengths.values.data();
  return tabulate<Real>(device, lengths.values.size(),
                        [=] KITH_DEVICE(i64 i) { return limitInside(values[i], includesEdge); });
}

template <class Real>
Smoothed<Real> Smoother<Real>::smooth(const DistributedTree<Real>& receivers, const DistributedTree<Real>& sources,
                                      const Weights& weights, bool scatters) const {
  Device& device = sources.runtime.device;
  const int dimensions = sources.dimensions();
  const i64 columns = weights.columns;
  const Buffer<Real> reach = limits(device, shape.includesEdge());
  const Real* const values = lengths.values.data();
  const auto inverses = tabulate<double>(device, scatters ? 0 : receivers.owned(),
                                         [=] KITH_DEVICE(i64 i) { return inverseOf(values[i]); });
  const SumSide<Real> receiving =
      scatters ? SumSide<Real>{receivers}
               : SumSide<Real>{receivers, rowsOf(inverses, 1), &reach, lengths.endIds ? &*lengths.endIds : nullptr};

  Smoothed<Real> smoothed{
      {device, receivers.owned() * columns}, columns, scatters ? Normaliser<Real>{} : normaliser(dimensions)};
  for (i64 first = 0; first < columns; first += kColumnsAtOnce) {
    const SumFunction<Real> function =
        columns - first == 1 ? functionOf(device, WeightedKernel<Real, 1>{shape, scatters}, dimensions)
                             : functionOf(device, WeightedKernel<Real, kColumnsAtOnce>{shape, scatters}, dimensions);
    const i64 terms = function.terms;
    const bool sharesRow = weights.areOnes && !scatters;
    const bool hasRows = !weights.areOnes && !scatters && terms == columns;
    const Buffer<double> rows = sourceRows(device,
                                           sharesRow ? 1
                                           : hasRows ? 0
                                                     : sources.owned(),
                                           weights.view(), first, terms, scatters, normaliser(dimensions));
    const SumSide<Real> giving{sources,
                               rowsOf(hasRows ? weights.values : rows, sharesRow ? 0 : terms + (scatters ? 1 : 0)),
                               scatters ? &reach : nullptr};
    const Buffer<ReproducibleSum<Real>> found = sumOverNeighbours(receiving, giving, function, excludesSelf);
    const ReproducibleSum<Real>* const sums = found.data();
    double* const out = smoothed.sums.data();
    forEach(device, receivers.owned(), [=] KITH_DEVICE(i64 i) {
      for (i64 term = 0; term < lesser(terms, columns - first); ++term) {
        out[i * columns + first + term] = sums[i * terms + term].value();
      }
    });
  }
  return smoothed;
}

template struct Smoother<float>;
template struct Smoother<double>;

}  // namespace kith::KITH_BACKEND
