// The vector-Jacobian product of densities. The caller's function L depends on each query's sums of weights times the
// kernel, so to first order it is a sum over pairs, as "src/search/sums/kernel_sums.hpp" describes it. One sum over
// neighbours gives its derivatives in the smoothing lengths, and a second those in the positions and weights.
#include "domain/density/density.hpp"
#include "domain/density/smoother.hpp"
#include "domain/sums/neighbour_sum.hpp"
#include "domain/sums/tree_order.hpp"
#include "src/search/sums/functions.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// By tree index, and empty if none were given. They need not be finite. Collective.
template <class Real>
Buffer<double> readDerivatives(const DistributedTree<Real>& tree, const Field& field) {
  if (!field) return {};
  const Buffer<u8> packed = pack(tree.runtime, field);
  const u8* const bytes = packed.data();
  const bool isSingle = field.type == Scalar::float32;
  auto values = tabulate<double>(tree.runtime.device, field.count * field.width, [=] KITH_DEVICE(i64 i) -> double {
    return isSingle ? reinterpret_cast<const float*>(bytes)[i] : reinterpret_cast<const double*>(bytes)[i];
  });
  return inTreeOrder(tree, std::move(values), field.width);
}

/// dL/d of each query's density of each column of the `weights`. Collective.
template <class Real>
Weights findSensitivities(const PointsAndQueries<Real>& sets, const Smoother<Real>& smoother, const Weights& weights,
                          const DensityGradientOptions& options) {
  const DistributedTree<Real>& queries = sets.queries();
  Device& device = queries.runtime.device;
  const i64 columns = weights.columns;
  Buffer<double> ofDensities = readDerivatives(queries, options.d_densities);
  if (options.d_densities && !options.density.field) return {std::move(ofDensities), columns};

  const Buffer<double> ofMeans = readDerivatives(queries, options.d_means);
  Smoothed<Real> smoothed{};
  if (options.d_means)
    smoothed = smoother.smooth(queries, sets.points(), weights, options.density.mode == SumMode::scatter);
  Weights found{Buffer<double>::filled(device, queries.owned() * columns, 0), columns};
  const auto sums = smoothed.view();
  const double* const byDensity = ofDensities.data();
  const double* const byMean = ofMeans.data();
  double* const out = found.values.data();
  forEach(device, queries.owned(), [=] KITH_DEVICE(i64 i) {
    if (byDensity != nullptr) out[i * columns] = byDensity[i];
    const double density = byMean != nullptr ? sums.density(i, 0) : 0;
    for (i64 column = 1; density != 0 && column < columns; ++column) {
      out[i * columns + column] = byMean[i * (columns - 1) + column - 1] / density;
      out[i * columns] -= out[i * columns + column] * sums.mean(i, column - 1);
    }
  });
  return found;
}

/// The rows of `PairSlopes` for one set. It owns pairs unless `normalise` has no lengths, and is the other of pairs if
/// it `isOther`.
template <class Real>
Buffer<Factors> makeSlopeRows(const DistributedTree<Real>& set, Normaliser<Real> normalise, Weights::View own,
                              bool isOther, Weights::View plain) {
  const i64 columns = own.columns;
  const i64 width = SlopeRow<Real>::width(columns);
  Buffer<Factors> rows(set.runtime.device, set.owned() * width);
  Factors* const out = rows.data();
  forEach(set.runtime.device, set.owned(), [=] KITH_DEVICE(i64 i) {
    const bool owns = normalise.lengths != nullptr;
    const auto factors = [&](i64 column) {
      return Factors{owns ? normalise(own(i, column), i) : 0, isOther ? plain(i, column) : 0};
    };
    const Real length = owns ? normalise.lengths[i] : -1;
    const Real inverse = owns ? static_cast<Real>(inverseOf(length)) : 0;
    *reinterpret_cast<SlopeRow<Real>*>(out + i * width) = {length, inverse, 0, factors(0)};
    for (i64 column = 1; column < columns; ++column) out[i * width + SlopeRow<Real>::width(column)] = factors(column);
  });
  return rows;
}

/// The pairs of a density, between the set that owns the smoothing lengths and the other, which may be the same.
template <class Real>
class PairGradient {
 public:
  /// `own` and `plain` are the factors of the two sets.
  PairGradient(const PointsAndQueries<Real>& sets, const DensityOptions& options, const Smoother<Real>& smoother,
               const Weights& own, const Weights& plain)
      : scatters_(options.mode == SumMode::scatter),
        excludesSelf_(options.exclude_self),
        owners_(sets.owners(options.mode)),
        others_(scatters_ ? sets.queries() : sets.points()),
        device_(owners_.runtime.device),
        slopes_{smoother.shape,
                options.length || options.lengths ? LengthRule::given
                : options.weighted                ? LengthRule::weighted
                                                  : LengthRule::kthNeighbour,
                static_cast<int>(own.columns), true, scatters_},
        width_(SlopeRow<Real>::width(own.columns)),
        limits_(smoother.limits(device_, true)),
        ownerRows_(makeSlopeRows(owners_, smoother.normaliser(owners_.dimensions()), own.view(), sets.areSame(),
                                 plain.view())) {
    if (!sets.areSame()) otherRows_ = makeSlopeRows(others_, Normaliser<Real>{}, own.view(), true, plain.view());
    // Points that scatter to separate queries take their lengths from each other, and so from other pairs.
    if (scatters_ && !sets.areSame() && slopes_.rule != LengthRule::given) {
      amongOwners_ = slopes_;
      amongOwners_->weighs = false;
      slopes_.rule = LengthRule::given;
    }
  }

  /// dL/dh of each owner, with the caller's `direct` derivatives if those are not null. Sets the tensions. Collective.
  Buffer<double> byLengths(const double* direct) {
    const auto found = sumLengthSlopes(slopes_, otherSide());
    const auto foundAmong = amongOwners_ ? sumLengthSlopes(*amongOwners_, ownerSide(false)) : Sums();
    const ReproducibleSum<Real>* const sums = found.data();
    const ReproducibleSum<Real>* const ties = amongOwners_ ? foundAmong.data() : sums;
    Factors* const rows = ownerRows_.data();
    const i64 width = width_;
    return tabulate<double>(device_, owners_.owned(), [=] KITH_DEVICE(i64 i) -> double {
      auto& row = *reinterpret_cast<SlopeRow<Real>*>(rows + i * width);
      const double slope = sums[2 * i].value() / row.length + (direct != nullptr ? direct[i] : 0);
      const double tied = ties[2 * i + 1].value();
      row.tension = tied != 0 ? slope / tied : 0;
      return slope;
    });
  }

  /// For each of the owners, or else of the others: dL/dx on each axis, and then dL/d of its first own factor if it
  /// scatters, or else of its first plain one. Comes after `byLengths`. Collective.
  Buffer<double> byPositions(bool ofOwners) const {
    using Functor = PositionSlopes<Real>;
    const bool areSame = &owners_ == &others_;
    const SumSide<Real> receivers = ofOwners || areSame ? ownerSide(true) : otherSide();
    const SumSide<Real> partners = ofOwners && !areSame ? otherSide() : ownerSide(true);
    const int axes = owners_.dimensions();
    Buffer<double> result(device_, receivers.tree.owned() * (axes + 1));
    for (int first = 0; first < axes; first += Functor::kAxes) {
      const auto sum = [&](const PairSlopes<Real>& slopes, const SumSide<Real>& from) {
        return sumOverNeighbours(receivers, from, functionOf(device_, Functor{slopes, first}, axes), excludesSelf_);
      };
      const Sums found = sum(slopes_, partners);
      const Sums foundAmong = ofOwners && amongOwners_ ? sum(*amongOwners_, receivers) : Sums();
      const ReproducibleSum<Real>* const sums = found.data();
      const ReproducibleSum<Real>* const more = foundAmong.data();
      double* const out = result.data();
      forEach(device_, receivers.tree.owned(), [=] KITH_DEVICE(i64 i) {
        for (int axis = first; axis < first + Functor::kAxes && axis < axes; ++axis) {
          const i64 at = i * Functor::kTerms + axis - first;
          out[i * (axes + 1) + axis] = sums[at].value() + (more != nullptr ? more[at].value() : 0);
        }
        out[i * (axes + 1) + axes] = sums[i * Functor::kTerms + Functor::kAxes].value();
      });
    }
    return result;
  }

 private:
  using Sums = Buffer<ReproducibleSum<Real>>;

  SumSide<Real> ownerSide(bool reaches) const {
    return {owners_, rowsOf(ownerRows_, width_), reaches ? &limits_ : nullptr};
  }

  SumSide<Real> otherSide() const { return {others_, rowsOf(&others_ == &owners_ ? ownerRows_ : otherRows_, width_)}; }

  Sums sumLengthSlopes(const PairSlopes<Real>& slopes, const SumSide<Real>& from) const {
    return sumOverNeighbours(ownerSide(true), from,
                             functionOf(device_, LengthSlopes<Real>{slopes}, owners_.dimensions()), excludesSelf_);
  }

  bool scatters_;
  bool excludesSelf_;
  const DistributedTree<Real>& owners_;
  const DistributedTree<Real>& others_;
  Device& device_;
  PairSlopes<Real> slopes_;
  std::optional<PairSlopes<Real>> amongOwners_;
  i64 width_;
  Buffer<Real> limits_;
  Buffer<Factors> ownerRows_;
  Buffer<Factors> otherRows_;
};

/// Fills the derivatives in the points, queries and lengths. Returns those in the points' first weights. Collective.
template <class Real>
Smoothed<Real> differentiateGeometry(const PointsAndQueries<Real>& sets, const DensityGradientOptions& options,
                                     const Smoother<Real>& smoother, const Weights& weights,
                                     const Weights& sensitivities, const DensityGradients& result) {
  const bool scatters = options.density.mode == SumMode::scatter;
  const DistributedTree<Real>& points = sets.points();
  const DistributedTree<Real>& owners = sets.owners(options.density.mode);
  const i64 axes = points.dimensions();
  PairGradient<Real> pairs(sets, options.density, smoother, scatters ? weights : sensitivities,
                           scatters ? sensitivities : weights);
  const Buffer<double> byLengths = pairs.byLengths(readDerivatives(owners, options.d_smoothing_lengths).data());
  deliverRows(owners, result.d_lengths, [at = byLengths.data()] KITH_DEVICE(i64 i, i64 /*column*/) { return at[i]; });
  if (!sets.areSame()) {
    const Buffer<double> byQueries = pairs.byPositions(!scatters);
    deliverRows(sets.queries(), result.d_queries,
                [=, at = byQueries.data()] KITH_DEVICE(i64 i, i64 axis) { return at[i * (axes + 1) + axis]; });
  }
  const Buffer<double> byPoints = pairs.byPositions(scatters);
  const double* const rows = byPoints.data();
  deliverRows(points, result.d_points, [=] KITH_DEVICE(i64 i, i64 axis) { return rows[i * (axes + 1) + axis]; });
  return {tabulate<double>(points.runtime.device, points.owned(),
                           [=] KITH_DEVICE(i64 i) { return rows[i * (axes + 1) + axes]; }),
          1, scatters ? smoother.normaliser(points.dimensions()) : Normaliser<Real>{}};
}

}  // namespace

template <class Real>
DensityGradients differentiateDensities(const DistributedTree<Real>& tree, const DensityGradientOptions& options,
                                        const DensityGradients& into) {
  const DensityOptions& density = options.density;
  Device& device = tree.runtime.device;
  const PointsAndQueries<Real> sets(tree, density.queries);
  const DistributedTree<Real>& owners = sets.owners(density.mode);
  const Memory memory = sets.queries().memory;
  const int axes = tree.dimensions();
  const i64 width = density.field.width;
  const bool areGiven = density.length || density.lengths;
  DensityGradients result{
      makeRows(tree, into.d_points, axes, memory, "derivatives in the points"),
      makeRows(sets.queries(), into.d_queries, sets.areSame() ? 0 : axes, memory, "derivatives in the queries"),
      makeRows(tree, into.d_masses, greater(density.masses.width, 1), memory, "derivatives in the masses"),
      makeRows(tree, into.d_field, width, memory, "derivatives in the field"),
      makeRows(owners, into.d_lengths, areGiven ? 1 : 0, memory, "derivatives in the smoothing lengths")};

  Buffer<double> masses = readInTreeOrder(tree, density.masses, "masses");
  const Buffer<double> field = readInTreeOrder(tree, density.field, "field values");
  const Weights weights = weigh(device, density, std::move(masses), field);
  const KernelShape<Real> shape = shapeOf<Real>(density.kernel, axes, density.gaussian_cutoff);
  const Smoother<Real> smoother{shape,
                                options.found_lengths && !areGiven ? readLengths(owners, options.found_lengths)
                                                                   : findLengths(owners, tree, density, shape),
                                density.exclude_self};
  if (smoother.lengths.includeZero()) refuseZeroLengths("a gradient");

  const Weights sensitivities = findSensitivities(sets, smoother, weights, options);
  Smoothed<Real> byWeights = differentiateGeometry(sets, options, smoother, weights, sensitivities, result);
  // The derivatives in the weights are the sensitivities, smoothed the other way.
  if (weights.columns > 1)
    byWeights = smoother.smooth(tree, sets.queries(), sensitivities, density.mode == SumMode::gather);
  const auto slopes = byWeights.view();
  const Weights::View weight = weights.view();
  const double* const values = field.data();
  deliverRows(tree, result.d_masses, [=] KITH_DEVICE(i64 i, i64 column) -> double {
    double slope = slopes.density(i, column);
    for (i64 c = 0; c < width; ++c) slope += slopes.density(i, c + 1) * values[i * width + c];
    return slope;
  });
  deliverRows(tree, result.d_field,
              [=] KITH_DEVICE(i64 i, i64 column) { return slopes.density(i, column + 1) * weight(i, 0); });
  return result;
}

KITH_INSTANTIATE(differentiateDensities);

}  // namespace kith::KITH_BACKEND
