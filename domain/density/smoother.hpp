#pragma once

#include "domain/density/lengths.hpp"

namespace kith::KITH_BACKEND {

/// One or more weights for each point, by tree index.
struct Weights {
  Buffer<double> values;
  i64 columns = 1;
  bool areOnes = false;  ///< If so, there are no `values`.

  struct View {
    const double* values;
    i64 columns;

    KITH_DEVICE double operator()(i64 point, i64 column) const {
      return values != nullptr ? values[point * columns + column] : 1;
    }
  };

  View view() const { return {values.data(), columns}; }
};

/// The masses of a density's points or, if there is a field, each mass and then its products with the field's values.
/// Both arguments are by tree index, and empty unless `options` has them.
Weights weigh(Device& device, const DensityOptions& options, Buffer<double> masses, const Buffer<double>& field);

/// Divides by the integral of an owner's kernel over space.
template <class Real>
struct Normaliser {
  const Real* lengths;  ///< Null leaves values as they are.
  double volume;
  int dimensions;

  KITH_DEVICE double operator()(double value, i64 owner) const {
    if (lengths == nullptr || value == 0) return value;
    value /= volume;
    for (int axis = 0; axis < dimensions; ++axis) value /= lengths[owner];
    return value;
  }
};

/// The sums of each column of some weights times the kernel, by the tree index of those that receive them.
template <class Real>
struct Smoothed {
  Buffer<double> sums;
  i64 columns;
  Normaliser<Real> normalise;  ///< What is still to be done to make densities of them.

  struct View {
    const double* sums;
    i64 columns;
    Normaliser<Real> normalise;

    KITH_DEVICE double density(i64 i, i64 column) const { return normalise(sums[i * columns + column], i); }

    /// Of component `column` of a field, if the weights are as `weigh` gives them.
    KITH_DEVICE double mean(i64 i, i64 column) const {
      return sums[i * columns] != 0 ? sums[i * columns + column + 1] / sums[i * columns] : notANumber<double>();
    }
  };

  View view() const { return {sums.data(), columns, normalise}; }
};

/// A kernel and its smoothing lengths.
template <class Real>
struct Smoother {
  KernelShape<Real> shape;
  SmoothingLengths<Real> lengths;
  bool excludesSelf;

  /// Sums the `weights` of `sources` at each of `receivers`. If it `scatters` the sources own the lengths, and
  /// otherwise the receivers do. Collective.
  Smoothed<Real> smooth(const DistributedTree<Real>& receivers, const DistributedTree<Real>& sources,
                        const Weights& weights, bool scatters) const;

  /// The limit of each owner.
  Buffer<Real> limits(Device& device, bool includesEdge) const;

  Normaliser<Real> normaliser(int dimensions) const { return {lengths.values.data(), shape.volume, dimensions}; }
};

}  // namespace kith::KITH_BACKEND
