// The functors of densities and their gradients. A pair's *owner* is the one whose smoothing length h is used. A kernel
// is worked out in the points' precision, and weighted in double precision, so that no mass is out of range.
#pragma once

#include "src/search/sums/kernel_shape.hpp"
#include "src/search/sums/sum_task.hpp"

namespace kith {

/// The sums of the neighbours' `Terms` weights times the kernel. A neighbour's row starts with those weights, and the
/// owner's row ends with 1 / h.
template <class Precision, int Terms>
struct WeightedKernel {
  using Real = Precision;
  using Value = double;
  static constexpr int kTerms = Terms;
  static constexpr const char* kName = Terms == 1 ? "WeightedKernel<{}, 1>" : "WeightedKernel<{}, 4>";
  static_assert(Terms == 1 || Terms == 4);

  KernelShape<Real> shape;
  bool scatters;

  KITH_HOST_DEVICE KITH_INLINE void operator()(const SumPair<Real, double>& pair, double (&terms)[kTerms]) const {
    const auto inverse = static_cast<Real>(scatters ? pair.neighbour[kTerms] : pair.query[0]);
    const double kernel = shape.value(rootOf(pair.square) * inverse);
    KITH_UNROLL
    for (int term = 0; term < kTerms; ++term) terms[term] = kernel * pair.neighbour[term];
  }
};

/// For the weighted number of neighbours: the sum of the kernel, its derivative in ln h, and the number of points at
/// the query's own position. A query's row is 1 / h.
template <class Precision>
struct NeighbourNumber {
  using Real = Precision;
  using Value = double;
  static constexpr int kTerms = 3;
  static constexpr const char* kName = "NeighbourNumber<{}>";

  KernelShape<Real> shape;

  KITH_HOST_DEVICE KITH_INLINE void operator()(const SumPair<Real, double>& pair, double (&terms)[kTerms]) const {
    const Real u = rootOf(pair.square) * static_cast<Real>(pair.query[0]);
    terms[0] = shape.value(u);
    terms[1] = -u * shape.slope(u);
    terms[2] = pair.square == 0 ? 1 : 0;
  }
};

/// How h follows the positions. Under either rule, dh = sum(t dr) / sum(t u) over the owner's neighbours, where the
/// *tie* t is 1 for the points at r = h and 0 for the others, or else the kernel's slope.
enum class LengthRule { given, kthNeighbour, weighted };

/// What the functors of the gradient share. They differentiate L, the sum over all pairs of the kernel times the pair's
/// *strength*: the dot product of the owner's *own* factors and the other's *plain* ones.
template <class Precision>
struct PairSlopes {
  using Real = Precision;
  using Value = double;

  // A row. Its own factors are followed by its plain ones.
  static constexpr int kLength = 0;   ///< h, or -1 for one that owns no pairs.
  static constexpr int kInverse = 1;  ///< 1 / h.
  static constexpr int kTension = 2;  ///< dL/dh over sum(t u).
  static constexpr int kFactors = 3;

  /// Where the Gaussian's weighted number jumps past k, h follows the point at its edge. This outweighs all other ties.
  static constexpr Real kSlopeOfJump = -0x1p60;

  struct Sample {
    Real u;
    Real value;
    Real slope;
    Real tie;
    double strength;
  };

  KernelShape<Real> shape;
  LengthRule rule;
  int factors;  ///< How many a row has of each kind.
  bool weighs;  ///< If not, every strength is zero.

  KITH_HOST_DEVICE KITH_INLINE static bool reaches(const double* owner, Real r) { return r <= owner[kLength]; }

  KITH_HOST_DEVICE KITH_INLINE Sample sample(const double* owner, const double* other, Real r) const {
    const bool onEdge = r == owner[kLength];
    Sample found{r * static_cast<Real>(owner[kInverse]), 0, 0, 0, 0};
    if (!onEdge || shape.includesEdge()) {
      found.value = shape.value(found.u);
      found.slope = shape.slope(found.u);
    }
    if (rule == LengthRule::weighted) found.tie = onEdge && shape.includesEdge() ? kSlopeOfJump : found.slope;
    if (rule == LengthRule::kthNeighbour && onEdge) found.tie = 1;
    for (int i = 0; weighs && i < factors; ++i) found.strength += owner[kFactors + i] * other[kFactors + factors + i];
    return found;
  }
};

/// For each owner: dL/d(ln h), where its own factors go as h^-D; and sum(t u).
template <class Precision>
struct LengthSlopes : PairSlopes<Precision> {
  using Real = Precision;
  static constexpr int kTerms = 2;
  static constexpr const char* kName = "LengthSlopes<{}>";

  KITH_HOST_DEVICE KITH_INLINE void operator()(const SumPair<Real, double>& pair, double (&terms)[kTerms]) const {
    const auto found = this->sample(pair.query, pair.neighbour, rootOf(pair.square));
    terms[0] = -found.strength * (static_cast<Real>(pair.dimensions) * found.value + found.u * found.slope);
    terms[1] = found.tie * found.u;
  }
};

/// dL/dx of each query, as an owner and as the other, along three axes. The last term is dL/d of its first factor.
template <class Precision>
struct PositionSlopes : PairSlopes<Precision> {
  using Real = Precision;
  using Base = PairSlopes<Real>;
  static constexpr int kAxes = 3;
  static constexpr int kTerms = kAxes + 1;
  static constexpr const char* kName = "PositionSlopes<{}>";

  int firstAxis;
  bool ofOwnFactor;  ///< Which kind of factor the last term is for.

  KITH_HOST_DEVICE KITH_INLINE void operator()(const SumPair<Real, double>& pair, double (&terms)[kTerms]) const {
    const Real r = rootOf(pair.square);
    double pull = 0;  // dL/dr
    const auto addRole = [&](const double* owner, const double* other, const double* partner) {
      if (!Base::reaches(owner, r)) return;
      const auto found = this->sample(owner, other, r);
      pull += found.strength * found.slope * owner[Base::kInverse] + owner[Base::kTension] * found.tie;
      if (partner != nullptr) terms[kAxes] = *partner * found.value;
    };
    const double* const factor = pair.neighbour + Base::kFactors;
    addRole(pair.query, pair.neighbour, ofOwnFactor ? factor + this->factors : nullptr);
    addRole(pair.neighbour, pair.query, ofOwnFactor ? nullptr : factor);
    if (r == 0) return;
    const Real perLength = -1 / r;
    forAxes(pair.dimensions, [&](int axis) {
      if (axis - axis % kAxes == firstAxis) terms[axis % kAxes] = pull * (pair.separation[axis] * perLength);
    });
  }
};

}  // namespace kith
