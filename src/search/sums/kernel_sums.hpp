// The functors of densities and their gradients. A pair's *owner* is the one whose smoothing length h is used. A kernel
// is worked out in the points' precision, and weighted in double precision, so that no mass is out of range.
#pragma once

#include "src/search/sums/kernel_shape.hpp"
#include "src/search/sums/sum_task.hpp"

namespace kith {

/// A functor whose *settings* are known to the compiler. Testing them for each pair takes a GPU longer than the sum
/// does.
template <class Functor, int... Settings>
struct Settled : Functor {
  template <class Pair>
  KITH_HOST_DEVICE KITH_INLINE void operator()(const Pair& pair, double (&terms)[Functor::kTerms]) const {
    Functor settled = *this;
    settled.settle(Settings...);
    settled(pair, terms);
  }
};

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

/// The factors of a point in one column.
struct alignas(16) Factors {
  double own;
  double plain;
};

/// A point's row for a gradient. The factors of any further columns follow it. A GPU's lanes all read different rows,
/// which takes longer than the arithmetic, so it is packed to be read in a few wide loads.
template <class Real>
struct SlopeRow {
  Real length;     ///< h, or -1 for a point that owns no pairs.
  Real inverse;    ///< 1 / h.
  double tension;  ///< dL/dh over sum(t u).
  Factors first;

  /// The length of a row of so many `columns`, counted in `Factors`.
  KITH_HOST_DEVICE static constexpr i64 width(i64 columns) { return sizeof(SlopeRow) / sizeof(Factors) + columns - 1; }
};

/// What the functors of the gradient share. They differentiate L, the sum over all pairs of the kernel times the pair's
/// *strength*: the dot product of the owner's *own* factors and the other's *plain* ones.
template <class Precision>
struct PairSlopes {
  using Real = Precision;
  using Value = SlopeRow<Real>;

  /// Where the Gaussian's weighted number jumps past k, h follows the point at its edge. This outweighs all other ties.
  static constexpr Real kSlopeOfJump = -0x1p60;

  struct Sample {
    Real u;
    Real value;
    Real slope;
    Real tie;
  };

  KernelShape<Real> shape;
  LengthRule rule;
  int columns;
  bool weighs;               ///< If not, every strength is zero.
  bool ofOwnFactor = false;  ///< Which kind of factor `PositionSlopes` has a term for.

  struct Settings {
    int values[5];
  };

  /// The arguments for `settle`.
  KITH_HOST_DEVICE Settings settings() const {
    return {{static_cast<int>(shape.form), static_cast<int>(rule), columns == 1, weighs, ofOwnFactor}};
  }

  KITH_HOST_DEVICE KITH_INLINE void settle(int form, int lengthRule, bool hasOneColumn, bool doesWeigh, bool ofOwn) {
    shape.form = static_cast<typename KernelShape<Real>::Form>(form);
    rule = static_cast<LengthRule>(lengthRule);
    if (hasOneColumn) columns = 1;
    weighs = doesWeigh;
    ofOwnFactor = ofOwn;
  }

  KITH_HOST_DEVICE KITH_INLINE Sample sample(const Value& owner, Real r) const {
    const bool onEdge = r == owner.length;
    Sample found{r * owner.inverse, 0, 0, 0};
    if (!onEdge || shape.includesEdge()) {
      found.value = shape.value(found.u);
      found.slope = shape.slope(found.u);
    }
    if (rule == LengthRule::weighted) found.tie = onEdge && shape.includesEdge() ? kSlopeOfJump : found.slope;
    if (rule == LengthRule::kthNeighbour && onEdge) found.tie = 1;
    return found;
  }

  /// `first` is the product in the first column, whose factors the caller has read already.
  KITH_HOST_DEVICE KITH_INLINE double strength(double first, const Value* owner, const Value* other) const {
    if (!weighs) return 0;
    const auto* const own = reinterpret_cast<const Factors*>(owner + 1);
    const auto* const plain = reinterpret_cast<const Factors*>(other + 1);
    for (int i = 0; i < columns - 1; ++i) first += own[i].own * plain[i].plain;
    return first;
  }
};

/// For each owner: dL/d(ln h), where its own factors go as h^-D; and sum(t u).
template <class Precision>
struct LengthSlopes : PairSlopes<Precision> {
  using Real = Precision;
  static constexpr int kTerms = 2;
  static constexpr const char* kName = "LengthSlopes<{}>";

  KITH_HOST_DEVICE KITH_INLINE void operator()(const SumPair<Real, SlopeRow<Real>>& pair,
                                               double (&terms)[kTerms]) const {
    const SlopeRow<Real> query = *pair.query;
    const auto found = this->sample(query, rootOf(pair.square));
    const double strength = this->strength(query.first.own * pair.neighbour->first.plain, pair.query, pair.neighbour);
    terms[0] = -strength * (static_cast<Real>(pair.dimensions) * found.value + found.u * found.slope);
    terms[1] = found.tie * found.u;
  }
};

/// dL/dx of each query, as an owner and as the other, along three axes. The last term is dL/d of its first factor.
template <class Precision>
struct PositionSlopes : PairSlopes<Precision> {
  using Real = Precision;
  using Row = SlopeRow<Real>;
  static constexpr int kAxes = 3;
  static constexpr int kTerms = kAxes + 1;
  static constexpr const char* kName = "PositionSlopes<{}>";

  int firstAxis;

  KITH_HOST_DEVICE KITH_INLINE void operator()(const SumPair<Real, Row>& pair, double (&terms)[kTerms]) const {
    const Row query = *pair.query;
    const Row neighbour = *pair.neighbour;
    const Real r = rootOf(pair.square);
    double pull = 0;  // dL/dr
    if (r <= query.length) {
      const auto found = this->sample(query, r);
      const double strength = this->strength(query.first.own * neighbour.first.plain, pair.query, pair.neighbour);
      pull += strength * found.slope * query.inverse + query.tension * found.tie;
      if (this->ofOwnFactor) terms[kAxes] = neighbour.first.plain * found.value;
    }
    if (r <= neighbour.length) {
      const auto found = this->sample(neighbour, r);
      const double strength = this->strength(neighbour.first.own * query.first.plain, pair.neighbour, pair.query);
      pull += strength * found.slope * neighbour.inverse + neighbour.tension * found.tie;
      if (!this->ofOwnFactor) terms[kAxes] = neighbour.first.own * found.value;
    }
    if (r == 0) return;
    const Real perLength = -1 / r;
    forAxes(pair.dimensions, [&](int axis) {
      if (pair.dimensions <= kAxes || axis - axis % kAxes == firstAxis)
        terms[axis % kAxes] = pull * (pair.separation[axis] * perLength);
    });
  }
};

}  // namespace kith
