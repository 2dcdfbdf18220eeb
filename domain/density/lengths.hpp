#pragma once

#include <limits>

#include "domain/density/kernels.hpp"
#include "domain/distributed_tree.hpp"

namespace kith::KITH_BACKEND {

/// Smoothing lengths, by the tree index of the points or queries that own them, and padded like those.
template <class Real>
struct SmoothingLengths {
  Buffer<Real> values;
  /// Set if some length is zero, because k points coincide. Only those k count, however many more there are.
  std::optional<Buffer<i64>> endIds;

  bool includeZero() const { return endIds.has_value(); }
};

/// The largest square whose root is below `length`, or at most that if it `includesEdge`. So whether a pair counts
/// depends on its distance and its smoothing length as the caller sees them. It is at least zero.
template <class Real>
KITH_DEVICE Real limitInside(Real length, bool includesEdge) {
  using Bits = std::conditional_t<sizeof(Real) == 4, u32, u64>;
  const auto isInside = [&](Bits square) {
    const Real distance = squareRoot(bitCast<Real>(square));
    return distance < length || (includesEdge && distance == length);
  };
  auto square = bitCast<Bits>(length * length);
  while (square > 0 && !isInside(square)) --square;
  while (isInside(square + 1)) ++square;
  return bitCast<Real>(square);
}

/// 1 / `length`, but finite. A length of zero has only points at distance zero.
template <class Real>
KITH_DEVICE double inverseOf(Real length) {
  return lesser(1 / length, std::numeric_limits<Real>::max());
}

/// The lengths of `owners` that `options` ask for, where neighbours are points of `tree`. Collective.
template <class Real>
SmoothingLengths<Real> findLengths(const DistributedTree<Real>& owners, const DistributedTree<Real>& tree,
                                   const DensityOptions& options, const KernelShape<Real>& shape);

/// Lengths that the caller gave, which must be positive and finite. Collective.
template <class Real>
SmoothingLengths<Real> readLengths(const DistributedTree<Real>& owners, const Field& lengths);

}  // namespace kith::KITH_BACKEND
