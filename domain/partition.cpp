#include "domain/partition.hpp"

#include <algorithm>

#include "domain/frame.hpp"
#include "src/geometry/cell_bounds.hpp"
#include "src/geometry/wide_integer.hpp"
#include "src/tree/tree.hpp"

namespace kith::KITH_BACKEND {
namespace {

using Cell = Partition::Cell;

constexpr u32 kCellFlag = 1U << 31;

/// No boundary is off by more than a share over this.
constexpr i64 kTolerance = 1024;

template <class Real>
KITH_DEVICE u32 binOf(const Cell& cell, HilbertCurve hilbert, const Point<Real>& point, i64 position) {
  if (!cell.cube.isPoint()) return cell.firstBin + hilbert.key(point, cell.cube, cell.bits);
  const i64 bin = greater<i64>(position - cell.firstPosition, 0) / cell.positionsPerBin;
  return cell.firstBin + lesser(bin, (i64{1} << cell.bits) - 1);
}

/// The host's side of the refinement: the same on every rank.
struct Plan {
  i64 total;
  i64 ranks;
  std::vector<Cell> cells;
  std::vector<i64> starts;  ///< Points before each cell along the curve.
  std::vector<u32> bins;

  u32 rankAt(i64 place) const {
    return static_cast<u32>(lesser<i128>(i128{place} * ranks / greater<i64>(total, 1), ranks - 1));
  }

  /// Gives the cells from `first` on their bins, and returns how many those are.
  i64 allotBins(i64 first) {
    const i64 count = std::ssize(cells) - first;
    // The first histogram is fine enough for ranks to get compact parts. The later ones only trim them, but must
    // halve every axis, or a cell might never part.
    const int bits =
        first == 0 ? std::clamp(bitWidth(ranks) + 9, 12, 20) : std::clamp(15 - bitWidth(count), kMaxAxes, 9);
    for (i64 i = 0; i < count; ++i) {
      cells[first + i].bits = bits;
      cells[first + i].firstBin = std::ssize(bins) + (i << bits);
    }
    return count << bits;
  }

  /// Gives each bin of the cells from `first` on to a rank, or makes it a cell.
  void settle(i64 first, const std::vector<i64>& counts) {
    auto count = counts.begin();
    for (i64 cell = first, end = std::ssize(cells); cell < end; ++cell) {
      for (i64 bin = 0, start = starts[cell]; bin < i64{1} << cells[cell].bits; ++bin, start += *count++) {
        if (*count > greater<i64>(total / ranks / kTolerance, 1) && rankAt(start) != rankAt(start + *count - 1)) {
          bins.push_back(kCellFlag | cells.size());
          cells.emplace_back();
          starts.push_back(start);
        } else {
          bins.push_back(rankAt(start + *count / 2));
        }
      }
    }
  }
};

std::vector<i64> reduceOverRanks(const Runtime& runtime, const Buffer<i64>& values, comm::Reduction reduction) {
  std::vector<i64> all = values.download();
  runtime.comm.allReduce(all, reduction);
  return all;
}

/// The volumes of the ranks' bounding boxes, together, over that of the box around them all.
template <class Real>
double overlapOfRanks(const Runtime& runtime, const PointSource<Real>& points) {
  const Bounds<double> mine = convert<double>(survey(runtime.device, points).bounds);
  const Bounds<double> all = boundsOverRanks(runtime.comm, mine);
  double share = points.count > 0 ? 1 : 0;
  for (int axis = 0; axis < points.space.dimensions && share > 0; ++axis) {
    if (all.high[axis] > all.low[axis]) share *= (mine.high[axis] - mine.low[axis]) / (all.high[axis] - all.low[axis]);
  }
  constexpr double kUnit = 1e-9;  // an integer sum is the same on every rank
  return static_cast<double>(runtime.comm.sum(static_cast<i64>(share / kUnit))) * kUnit;
}

/// The rank that has most of each bin's points, if the ranks' points already fill separate, balanced bricks or slabs;
/// else nothing. Other shapes will not do: the boxes that a rank publishes would span the gaps in them.
template <class Real>
std::vector<u32> compactOwners(const Runtime& runtime, const PointSource<Real>& points, const Buffer<i64>& counts,
                               i64 total) {
  const i64 ranks = runtime.comm.size();
  const i64 most = runtime.comm.max(points.count);
  // In sparser bins, one rank would have the most points by chance.
  if (total < 16 * counts.size() || 10 * most > 11 * (total / ranks)) return {};
  std::vector<i64> claims = counts.download();
  for (i64& claim : claims) claim = claim * ranks + runtime.comm.rank();
  runtime.comm.allReduce(claims, comm::Reduction::max);

  std::vector<u32> owners;
  i64 atHome = 0;
  for (const i64 claim : claims) {
    owners.push_back(claim >= ranks || owners.empty() ? claim % ranks : owners.back());
    atHome += claim / ranks;
  }
  if (4 * atHome < 3 * total || overlapOfRanks(runtime, points) > 1.3) owners.clear();
  return owners;
}

/// The points that are not yet given to a rank.
template <class Real>
struct Unsettled {
  PointSource<Real> points;
  i64 first;
  const u32* numbers;  ///< Null while that is all of them.
  i64 count;
  u32* state;  ///< For each point: its cell, with the flag; for a moment its bin; at last its rank.

  KITH_DEVICE u32 number(i64 i) const { return numbers != nullptr ? numbers[i] : i; }
};

/// Finds the cubes, and the ranges of positions, of the cells from `firstCell` on.
template <class Real>
void measureCells(const Runtime& runtime, Unsettled<Real> todo, Plan& plan, i64 firstCell) {
  Device& device = runtime.device;
  const i64 cells = std::ssize(plan.cells) - firstCell;
  const int dimensions = todo.points.space.dimensions;
  const i64 boundWords = cells * CellBounds::wordsPerCell(dimensions);
  Buffer<i64> words = CellBounds::storage(device, cells, dimensions + 1);
  const CellBounds bounds{words.data(), dimensions};
  i64* const positions = words.data() + boundWords;
  forEach(device, todo.count, [=] KITH_DEVICE(i64 i) {
    const u32 number = todo.number(i);
    const i64 cell = (todo.state[number] & ~kCellFlag) - firstCell;
    bounds.include(cell, todo.points(number));
    atomic::lower(positions + 2 * cell, todo.first + number);
    atomic::lower(positions + 2 * cell + 1, -(todo.first + number));
  });

  std::vector<i64> all = reduceOverRanks(runtime, words, comm::Reduction::min);
  for (i64 i = 0; i < cells; ++i) {
    Cell& cell = plan.cells[firstCell + i];
    cell.cube = CellBounds{all.data(), dimensions}.cube(i);
    cell.firstPosition = all[boundWords + 2 * i];
    cell.positionsPerBin = ((-all[boundWords + 2 * i + 1] - cell.firstPosition) >> cell.bits) + 1;
  }
}

template <class Real>
Buffer<i64> countBins(Device& device, Unsettled<Real> todo, HilbertCurve hilbert, const Cell* cells, u32 firstBin,
                      i64 bins) {
  auto counts = Buffer<i64>::filled(device, bins, 0);
  forEach(device, todo.count, [=, tallies = counts.data()] KITH_DEVICE(i64 i) {
    const u32 number = todo.number(i);
    const Cell& cell = cells[todo.numbers != nullptr ? todo.state[number] & ~kCellFlag : 0];
    const u32 bin = todo.state[number] = binOf(cell, hilbert, todo.points(number), todo.first + number);
    atomic::tally(tallies, bin - firstBin);
  });
  return counts;
}

/// Moves each point on from its bin, and returns the numbers of those that land in a cell.
template <class Real>
Buffer<u32> followBins(Device& device, Unsettled<Real> todo, const u32* bins) {
  const Buffer<u32> left = select(device, todo.count, [=] KITH_DEVICE(i64 i) {
    u32& state = todo.state[todo.number(i)];
    state = bins[state];
    return (state & kCellFlag) != 0;
  });
  return tabulate<u32>(device, left.size(), [=, at = left.data()] KITH_DEVICE(i64 i) { return todo.number(at[i]); });
}

}  // namespace

template <class Real>
Partition::Partition(const Runtime& runtime, const PointSource<Real>& points, const Curve& curve, i64 first, i64 total,
                     Buffer<u32>& ranks)
    : hilbert_(curve.hilbert) {
  Device& device = runtime.device;
  Plan plan{total, runtime.comm.size(), {Cell{.cube = curve.cube}}, {0}, {}};
  ranks = Buffer<u32>(device, points.count);
  Unsettled<Real> todo{points, first, nullptr, points.count, ranks.data()};
  Buffer<u32> left;
  for (i64 firstCell = 0; firstCell < std::ssize(plan.cells);) {
    const i64 bins = plan.allotBins(firstCell);
    if (firstCell == 0) {
      plan.cells[0].positionsPerBin = total / bins + 1;
    } else {
      measureCells(runtime, todo, plan, firstCell);
    }
    cells_ = Buffer<Cell>(device, plan.cells);
    const Buffer<i64> counts = countBins(device, todo, hilbert_, cells_.data(), plan.bins.size(), bins);
    if (firstCell == 0) {
      const std::vector<u32> owners = compactOwners(runtime, points, counts, total);
      keepsPoints_ = !owners.empty();
      bins_ = Buffer<u32>(device, owners);
      if (keepsPoints_) return;
    }
    plan.settle(std::exchange(firstCell, std::ssize(plan.cells)),
                reduceOverRanks(runtime, counts, comm::Reduction::sum));
    bins_ = Buffer<u32>(device, plan.bins);
    left = followBins(device, todo, bins_.data());
    todo.numbers = left.data();
    todo.count = left.size();
  }
}

template <class Real>
Buffer<u32> Partition::ranksOf(Device& device, const PointSource<Real>& points, i64 first) const {
  return tabulate<u32>(device, points.count,
                       [points, first, hilbert = hilbert_, cells = cells_.data(), bins = bins_.data()]
                       KITH_DEVICE(i64 i) {
                         const Point<Real> point = points(i);
                         u32 state = kCellFlag;
                         while ((state & kCellFlag) != 0)
                           state = bins[binOf(cells[state & ~kCellFlag], hilbert, point, first + i)];
                         return state;
                       });
}

template Partition::Partition(const Runtime&, const PointSource<float>&, const Curve&, i64, i64, Buffer<u32>&);
template Partition::Partition(const Runtime&, const PointSource<double>&, const Curve&, i64, i64, Buffer<u32>&);
template Buffer<u32> Partition::ranksOf(Device&, const PointSource<float>&, i64) const;
template Buffer<u32> Partition::ranksOf(Device&, const PointSource<double>&, i64) const;

}  // namespace kith::KITH_BACKEND
