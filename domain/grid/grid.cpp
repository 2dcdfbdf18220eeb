// Each owner turns its points into stamps, and sends them to the ranks whose planes they reach.
#include "domain/grid/grid.hpp"

#include "domain/density/lengths.hpp"
#include "domain/grid/cell_sums.hpp"
#include "domain/runtime/rounds.hpp"
#include "domain/sums/tree_order.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The owned points and what they carry, by tree index. In that order, one point after another touches the same cells.
template <class Real>
struct Sources {
  KITH_DEVICE double amount(i64 point, i64 channel) const {
    const double mass = masses != nullptr ? masses[point] : 1;
    return channel == 0 ? mass : mass * field[point * (channels - 1) + channel - 1];
  }

  PointsView<Real> points;
  const Real* lengths;   ///< 0 where k points coincide.
  const double* masses;  ///< Null if they are all 1.
  const double* field;
  i64 channels;
};

/// The bounds of all ranks' kernels, along the open axes. Collective.
template <class Real>
Bounds<double> reachOf(const DistributedTree<Real>& tree, const Sources<Real>& sources) {
  Bounds<double> reach{};
  for (int axis = 0; axis < tree.dimensions(); ++axis) {
    if (tree.box.lengths[axis] > 0) continue;
    for (const double side : {-1.0, 1.0}) {
      const auto outward = [=]
          KITH_DEVICE(i64 i) -> double { return side * sources.points(i)[axis] + sources.lengths[i]; };
      const double farthest = reduce(tree.runtime.device, tree.owned(), -infinity<double>(), outward, Most{});
      (side < 0 ? reach.low : reach.high)[axis] = side * farthest;
    }
  }
  uniteOverRanks(tree.runtime.comm, {&reach, 1});
  return reach;
}

/// The unit of each channel's sums. Collective.
template <class Real>
std::vector<FixedPoint> unitsOf(const DistributedTree<Real>& tree, const Sources<Real>& sources) {
  std::vector<double> largest(sources.channels);
  for (i64 channel = 0; channel < sources.channels; ++channel) {
    const auto size = [=] KITH_DEVICE(i64 i) -> double { return magnitude(sources.amount(i, channel)); };
    largest[channel] = reduce(tree.runtime.device, tree.owned(), 0.0, size, Most{});
  }
  tree.runtime.comm.allReduce(std::span<double>(largest), comm::Reduction::max);
  return chooseUnits(largest, tree.facts.total);
}

/// Adds the points from `begin` to `end` to the sums of all ranks, unless that takes more than `most` stamps on one.
template <class Real>
RoundResult stampPoints(const Runtime& runtime, const Sources<Real>& sources, const GridLayout& layout,
                        const FixedPoint* units, i64 begin, i64 end, i64 most, CellSums& sums) {
  Device& device = runtime.device;
  const i64 points = end - begin;
  Buffer<i64> starts = tabulate<i64>(device, points + 1, [=] KITH_DEVICE(i64 i) -> i64 {
    i64 count = 0;
    if (i < points) {
      forEachStamp(layout, sources.points(begin + i), sources.lengths[begin + i], [&](const Stamp&, i64) { ++count; });
    }
    return count;
  });
  const i64 count = scanCounts(device, starts);
  if (const i64 parts = runtime.comm.max(partsNeeded(count, most, points)); parts > 1) return RoundResult::split(parts);

  const i64 channels = sources.channels;
  Buffer<Stamp> stamps(device, count);
  Buffer<double> amounts(device, count * channels);
  Buffer<u32> ranks(device, count);
  const i64* const firstStamps = starts.data();
  Stamp* const stampOut = stamps.data();
  double* const amountOut = amounts.data();
  u32* const rankOut = ranks.data();
  forEach(device, points, [=] KITH_DEVICE(i64 i) {
    i64 at = firstStamps[i];
    forEachStamp(layout, sources.points(begin + i), sources.lengths[begin + i], [&](const Stamp& stamp, i64 rank) {
      for (i64 channel = 0; channel < channels; ++channel) {
        amountOut[at * channels + channel] = std::ldexp(sources.amount(begin + i, channel), -units[channel].exponent);
      }
      stampOut[at] = stamp;
      rankOut[at++] = static_cast<u32>(rank);
    });
  });

  if (runtime.comm.size() > 1) {
    const ExchangePlan plan(runtime, std::move(ranks));
    if (const i64 parts = runtime.comm.max(divideUp(plan.received(), most)); parts > 1)
      return RoundResult::split(parts);
    stamps = plan.forward(stamps.data());
    amounts = plan.forward(amounts.data(), channels);
  }
  sums.add(stamps, amounts);
  return RoundResult::done();
}

}  // namespace

template <class Real>
Grid fillGrid(const DistributedTree<Real>& tree, const GridOptions& options) {
  const Runtime& runtime = tree.runtime;
  const int dimensions = tree.dimensions();
  const Buffer<double> masses = readInTreeOrder(tree, options.masses, "masses");
  const Buffer<double> field = readInTreeOrder(tree, options.field, "field values");
  const Buffer<Real> lengths =
      findLengths(tree, tree, smoothingOf(options), shapeOf<Real>(options.kernel, dimensions, options.gaussian_cutoff))
          .values;

  const Phase phase(runtime, "search");
  const Sources<Real> sources{tree.local.view.points, lengths.data(), options.masses ? masses.data() : nullptr,
                              field.data(), 1 + options.field.width};
  const GridLayout layout =
      layOutGrid(options, tree.box, convert<double>(tree.space), reachOf(tree, sources), runtime.comm.size());
  const std::vector<FixedPoint> units = unitsOf(tree, sources);
  const KernelShape<double> shape = shapeOf<double>(options.kernel, dimensions, options.gaussian_cutoff);
  CellSums sums(runtime, layout, units, tabulateKernel([&](double u) { return shape.value(u); }, dimensions));

  // A stamp is held up to three times while it moves. The least is more than one point can send to one rank.
  const i64 stampBytes = 3 * (i64{sizeof(Stamp)} + sources.channels * i64{sizeof(double)}) + 16;
  const i64 most = greater<i64>(runtime.batchBytes(tree.owned()) / stampBytes, 1024);
  const Buffer<FixedPoint> unitsOnDevice(runtime.device, units);
  inRounds(runtime, tree.owned(), [&](i64 begin, i64 end) {
    const RoundResult result = stampPoints(runtime, sources, layout, unitsOnDevice.data(), begin, end, most, sums);
    if (result.isDone()) runtime.reportProgress("search", end, tree.owned());
    return result;
  });

  Grid grid = describeGrid(layout, options, dimensions, runtime.comm.rank());
  sums.store(grid, tree.memory);
  return grid;
}

KITH_INSTANTIATE(fillGrid);

}  // namespace kith::KITH_BACKEND
