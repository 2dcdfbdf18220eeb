#include "domain/decomposition/partition.hpp"

#include <algorithm>

#include "src/device/hashing.hpp"
#include "src/geometry/cell_bounds.hpp"
#include "src/geometry/wide_integer.hpp"

namespace kith::KITH_BACKEND {
namespace {

using Cell = Partition::Cell;

constexpr u32 kCellFlag = 1U << 31;

/// A bin is not refined once it holds less than one in so many of a rank's points. A sample cannot be as exact.
constexpr i64 kTolerance = 1024;
constexpr i64 kToleranceOfSample = 128;

/// Large sets are partitioned by a sample. This many sampled points for each rank fix its share to 0.4%.
constexpr i64 kFewestSampled = 1 << 16;
constexpr i64 kLongestStride = 16;

/// The ranks' parts follow one curve to this many bits, which makes them compact.
int bitsOnOneCurve(i64 ranks) { return std::clamp(bitWidth(ranks) + 9, 12, 26); }

/// A histogram has about this many bits, or a few more than there are ranks. Every rank walks through all of it.
constexpr int kHistogramBits = 14;

Buffer<u32> sample(Device& device, i64 count, i64 stride) {
  return tabulate<u32>(device, count / stride, [=] KITH_DEVICE(i64 i) { return sampledItem(i, stride); });
}

template <class Real>
KITH_DEVICE u32 binOf(const Cell& cell, HilbertCurve hilbert, const Point<Real>& point, GlobalIndex index) {
  if (!cell.cube.isPoint())
    return cell.firstBin + (hilbert.key(point, cell.cube, cell.depth + cell.bits) & lowBits(cell.bits));
  const i64 bin = greater<i64>(index - cell.firstIndex, 0) / cell.indicesPerBin;
  return cell.firstBin + lesser(bin, (i64{1} << cell.bits) - 1);
}

/// The cells and bins so far, on the host. Every rank holds the same.
struct Refinement {
  i64 total;
  i64 ranks;
  int dimensions;
  i64 tolerance;
  std::vector<Cell> cells;
  std::vector<i64> starts;  ///< Points before each cell along the curve.
  std::vector<u32> bins;

  u32 rankAt(i64 before) const {
    return static_cast<u32>(lesser<i128>(i128{before} * ranks / greater<i64>(total, 1), ranks - 1));
  }

  /// Gives the cells from `first` on their bins, and returns how many those are.
  i64 allotBins(i64 first) {
    const i64 count = std::ssize(cells) - first;
    // Later histograms only adjust the boundaries, but must halve every axis, or a cell might never be split.
    const int bits = first == 0 ? std::clamp(bitWidth(ranks) + 2, lesser(bitsOnOneCurve(ranks), kHistogramBits), 20)
                                : std::clamp(kHistogramBits + 1 - bitWidth(count), greater(dimensions, 3), 9);
    for (i64 i = 0; i < count; ++i) {
      cells[first + i].bits = bits;
      cells[first + i].firstBin = std::ssize(bins) + (i << bits);
    }
    return count << bits;
  }

  /// Gives each bin of the cells from `first` on to a rank, or makes it a cell.
  void assignBins(i64 first, const std::vector<i64>& counts) {
    const i64 mostUnrefined = greater<i64>(total / ranks / tolerance, 1);
    auto count = counts.begin();
    for (i64 cell = first, end = std::ssize(cells); cell < end; ++cell) {
      u32 rank = 0;
      i64 rankEnd = 0;
      for (i64 bin = 0, start = starts[cell]; bin < i64{1} << cells[cell].bits; ++bin, start += *count++) {
        if (start >= rankEnd) {
          rank = rankAt(start);
          rankEnd = static_cast<i64>((i128{rank + 1} * total + ranks - 1) / ranks);
        }
        if (start + *count <= rankEnd) {
          bins.push_back(rank);
        } else if (*count <= mostUnrefined) {
          bins.push_back(rankAt(start + *count / 2));
        } else {
          bins.push_back(kCellFlag | cells.size());
          cells.push_back({cells[cell].cube, cells[cell].depth + cells[cell].bits});
          starts.push_back(start);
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

/// The sampled points that are not yet given to a rank.
struct Unassigned {
  Buffer<u32> items;
  Buffer<u32> states;  ///< Each one's cell or, between `countBins` and `followBins`, its bin.
};

/// Finds the bounding cube and the range of global indices of each cell from `firstCell` on.
template <class Real>
void measureCells(const Runtime& runtime, PointSource<Real> points, GlobalIndex first, const Unassigned& todo,
                  Refinement& refined, i64 firstCell) {
  Device& device = runtime.device;
  const i64 cells = std::ssize(refined.cells) - firstCell;
  const int dimensions = points.space.dimensions;
  const i64 boundWords = cells * CellBounds::wordsPerCell(dimensions);
  Buffer<i64> words = CellBounds::storage(device, cells, dimensions + 1);
  const CellBounds bounds{words.data(), dimensions};
  i64* const indexRanges = words.data() + boundWords;
  forEach(device, todo.items.size(), [=, items = todo.items.data(), states = todo.states.data()] KITH_DEVICE(i64 i) {
    const i64 cell = states[i] - firstCell;
    bounds.include(cell, points(items[i]));
    atomic::lower(indexRanges + 2 * cell, first + items[i]);
    atomic::lower(indexRanges + 2 * cell + 1, -(first + items[i]));
  });

  std::vector<i64> all = reduceOverRanks(runtime, words, comm::Reduction::min);
  for (i64 i = 0; i < cells; ++i) {
    Cell& cell = refined.cells[firstCell + i];
    cell.cube = CellBounds{all.data(), dimensions}.cube(i);
    cell.depth = 0;
    cell.firstIndex = all[boundWords + 2 * i];
    cell.indicesPerBin = ((-all[boundWords + 2 * i + 1] - cell.firstIndex) >> cell.bits) + 1;
  }
}

template <class Real>
Buffer<i64> countBins(Device& device, PointSource<Real> points, GlobalIndex first, Unassigned& todo,
                      HilbertCurve hilbert, const Cell* cells, u32 firstBin, i64 bins) {
  auto counts = Buffer<i64>::filled(device, bins, 0);
  forEach(device, todo.items.size(),
          [=, items = todo.items.data(), states = todo.states.data(), tallies = counts.data()] KITH_DEVICE(i64 i) {
            states[i] = binOf(cells[states[i]], hilbert, points(items[i]), first + items[i]);
            atomic::tally(tallies, states[i] - firstBin);
          });
  return counts;
}

/// The points whose bins have become cells.
Unassigned followBins(Device& device, const Unassigned& todo, const u32* bins) {
  const u32* const states = todo.states.data();
  const Buffer<u32> left =
      select(device, todo.states.size(), [=] KITH_DEVICE(i64 i) { return (bins[states[i]] & kCellFlag) != 0; });
  return {gather(device, todo.items.data(), left),
          tabulate<u32>(device, left.size(),
                        [=, at = left.data()] KITH_DEVICE(i64 i) { return bins[states[at[i]]] & ~kCellFlag; })};
}

}  // namespace

template <class Real>
Partition::Partition(const Runtime& runtime, const PointSource<Real>& points, const Curve& curve,
                     const std::vector<i64>& offsets) {
  Device& device = runtime.device;
  const int ranks = runtime.comm.size();
  const i64 first = offsets[runtime.comm.rank()];
  const i64 stride = std::clamp<i64>(offsets.back() / ranks / kFewestSampled, 1, kLongestStride);
  Refinement refined{
      0,   ranks, points.space.dimensions, stride > 1 ? kToleranceOfSample : kTolerance, {Cell{.cube = curve.cube}},
      {0}, {}};
  for (int rank = 0; rank < ranks; ++rank) refined.total += (offsets[rank + 1] - offsets[rank]) / stride;

  Unassigned todo{sample(device, points.count, stride), Buffer<u32>::filled(device, points.count / stride, 0)};
  bool onOneCurve = !curve.cube.isPoint();
  for (i64 firstCell = 0; firstCell < std::ssize(refined.cells);) {
    const i64 bins = refined.allotBins(firstCell);
    onOneCurve = onOneCurve && refined.cells[firstCell].depth < bitsOnOneCurve(ranks);
    if (firstCell == 0) {
      refined.cells[0].indicesPerBin = offsets.back() / bins + 1;
    } else if (!onOneCurve) {
      measureCells(runtime, points, first, todo, refined, firstCell);
    }
    cells_ = Buffer<Cell>(device, refined.cells);
    const Buffer<i64> counts =
        countBins(device, points, first, todo, curve.hilbert, cells_.data(), refined.bins.size(), bins);
    refined.assignBins(std::exchange(firstCell, std::ssize(refined.cells)),
                       reduceOverRanks(runtime, counts, comm::Reduction::sum));
    bins_ = Buffer<u32>(device, refined.bins);
    if (firstCell < std::ssize(refined.cells)) todo = followBins(device, todo, bins_.data());
  }
}

template <class Real>
Buffer<u32> Partition::ranksOf(Device& device, const PointSource<Real>& points, HilbertCurve hilbert,
                               GlobalIndex first) const {
  return tabulate<u32>(device, points.count, [=, cells = cells_.data(), bins = bins_.data()] KITH_DEVICE(i64 i) {
    const Point<Real> point = points(i);
    u32 state = kCellFlag;
    while ((state & kCellFlag) != 0) state = bins[binOf(cells[state & ~kCellFlag], hilbert, point, first + i)];
    return state;
  });
}

template Partition::Partition(const Runtime&, const PointSource<float>&, const Curve&, const std::vector<i64>&);
template Partition::Partition(const Runtime&, const PointSource<double>&, const Curve&, const std::vector<i64>&);
template Buffer<u32> Partition::ranksOf(Device&, const PointSource<float>&, HilbertCurve, i64) const;
template Buffer<u32> Partition::ranksOf(Device&, const PointSource<double>&, HilbertCurve, i64) const;

}  // namespace kith::KITH_BACKEND
