#include "domain/density/lengths.hpp"

#include "domain/sums/kth_neighbours.hpp"
#include "domain/sums/neighbour_sum.hpp"
#include "domain/sums/tree_order.hpp"
#include "src/search/sums/functions.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The search for the h at which one owner's weighted number of neighbours is k. That number rises with h, about as
/// h^D, so Halley's method takes a few steps. Bisection takes over where it does not close in.
template <class Real>
struct LengthSearch {
  static constexpr double kLastStep = sizeof(Real) == 4 ? 0x1p-11 : 0x1p-25;  // which leaves about its square

  Real tooShort;
  Real tooLong;

  /// Moves `length`, at which the number is `ratio` times k and its derivative in ln h is `slope` times k. Returns
  /// whether that was the last step.
  KITH_DEVICE bool advance(Real& length, double ratio, double slope, int dimensions, bool bisects) {
    (ratio < 1 ? tooShort : tooLong) = length;
    if (slope > 0) {
      const double newton = (1 - ratio) / slope;
      const double step = newton / greater(1 + (dimensions - 1) * newton / 2, 0.5);
      const auto next = static_cast<Real>(length * (1 + lesser(greater(step, -0.5), 1.0)));
      const bool isLast = magnitude(step) < kLastStep && magnitude(1 - ratio) < 8 * kLastStep;
      if (isLast || (!bisects && next > tooShort && next < tooLong)) {
        length = next;
        return isLast;
      }
    }
    const Real middle = isFinite(tooLong) ? tooShort + (tooLong - tooShort) / 2 : 2 * length;
    const bool isClosed = middle <= tooShort || middle >= tooLong;
    length = isClosed ? tooLong : middle;
    return isClosed;
  }
};

/// Starts from the `lengths` that are there. A length becomes zero if the points at its owner's own position weigh k or
/// more. Each round is a sum over the neighbours of those that are not yet settled. Collective.
template <class Real>
void solveWeighted(const DistributedTree<Real>& owners, const DistributedTree<Real>& tree, i64 k,
                   const KernelShape<Real>& shape, Real* lengths) {
  constexpr int kQuickRounds = 8;
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const int dimensions = tree.dimensions();
  const i64 count = owners.owned();
  const double share = ownWeight(shape, dimensions) / static_cast<double>(k);
  const bool includesEdge = shape.includesEdge();
  const SumFunction<Real> function = functionOf(device, NeighbourNumber<Real>{shape}, dimensions);

  Buffer<Real> limits(device, paddedCount(owners));
  Buffer<double> inverses(device, limits.size());
  const auto aim = [limit = limits.data(), inverse = inverses.data(), includesEdge]
      KITH_DEVICE(i64 i, Real length, bool isOpen) -> void {
    limit[i] = isOpen ? limitInside(length, includesEdge) : -1;
    inverse[i] = inverseOf(length);
  };
  Buffer<LengthSearch<Real>> searches =
      tabulate<LengthSearch<Real>>(device, limits.size(), [=] KITH_DEVICE(i64 i) -> LengthSearch<Real> {
        aim(i, lengths[i], i < count && lengths[i] > 0);
        return {0, infinity<Real>()};
      });

  const Real* const limit = limits.data();
  LengthSearch<Real>* const search = searches.data();
  for (int round = 0, open = 1; runtime.comm.any(open > 0); ++round) {
    const auto found = sumOverNeighbours<Real>({owners, rowsOf(inverses, 1), &limits}, {tree}, function, false);
    const ReproducibleSum<Real>* const sums = found.data();
    const bool bisects = round >= kQuickRounds && round % 2 == 1;
    const auto advance = [=] KITH_DEVICE(i64 i) -> int {
      if (limit[i] < 0) return 0;
      const ReproducibleSum<Real>* const sum = sums + i * NeighbourNumber<Real>::kTerms;
      const bool isCrowded = share * sum[2].value() >= 1;
      if (isCrowded) lengths[i] = 0;
      const bool isSettled = isCrowded || search[i].advance(lengths[i], share * sum[0].value(), share * sum[1].value(),
                                                            dimensions, bisects);
      aim(i, lengths[i], !isSettled);
      return isSettled ? 0 : 1;
    };
    open = reduce(device, count, 0, advance, Plus{});
  }
  forEach(device, limits.size() - count, [=] KITH_DEVICE(i64 i) { lengths[count + i] = lengths[count - 1]; });
}

}  // namespace

template <class Real>
SmoothingLengths<Real> readLengths(const DistributedTree<Real>& owners, const Field& lengths) {
  const Runtime& runtime = owners.runtime;
  const Buffer<double> given = readReals(runtime, lengths, "smoothing lengths");
  Buffer<Real> rounded(runtime.device, given.size());
  const auto round = [at = given.data(), out = rounded.data()] KITH_DEVICE(i64 i) -> bool {
    out[i] = static_cast<Real>(at[i]);
    return out[i] > 0 && isFinite(out[i]);
  };
  requireEach(runtime, given.size(), 1, round, "smoothing lengths",
              "zero, negative, or out of the range of the points' precision");
  return {inTreeOrder(owners, std::move(rounded))};
}

template <class Real>
SmoothingLengths<Real> findLengths(const DistributedTree<Real>& owners, const DistributedTree<Real>& tree,
                                   const DensityOptions& options, const KernelShape<Real>& shape) {
  if (options.lengths) return readLengths(owners, options.lengths);
  Device& device = tree.runtime.device;
  const i64 count = paddedCount(owners);
  if (options.length) {
    return {tabulate<Real>(device, count,
                           [length = static_cast<Real>(*options.length)] KITH_DEVICE(i64 /*i*/) { return length; })};
  }

  KthNeighbours<Real> kth = findKthNeighbours(owners, tree, options.k, false);
  const Real* const squares = kth.squares.data();
  SmoothingLengths<Real> lengths{tabulate<Real>(device, count, [=] KITH_DEVICE(i64 i) { return rootOf(squares[i]); })};
  Real* const values = lengths.values.data();
  if (options.weighted) solveWeighted(owners, tree, options.k, shape, values);
  const Real least = reduce(device, count, infinity<Real>(), [=] KITH_DEVICE(i64 i) { return values[i]; }, Least{});
  if (!tree.runtime.comm.any(least == 0)) return lengths;
  i64* const ids = lengths.endIds.emplace(std::move(kth.ids)).data();
  forEach(device, count,
          [=] KITH_DEVICE(i64 i) { ids[i] = squares[i] == 0 ? ids[i] + 1 : std::numeric_limits<i64>::max(); });
  return lengths;
}

KITH_INSTANTIATE(readLengths);
KITH_INSTANTIATE(findLengths);

}  // namespace kith::KITH_BACKEND
