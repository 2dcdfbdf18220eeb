#include "domain/grid/cell_sums.hpp"

#include "domain/input/results.hpp"
#include "support/interruption.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr i64 kTilesInRun = 256;

/// `units`, which is below 2^126, rounded toward zero.
KITH_DEVICE KITH_INLINE i128 wholeUnits(double units) {
  const auto high = static_cast<i64>(units * 0x1p-63);
  const auto low = static_cast<i64>(units - static_cast<double>(high) * 0x1p63);
  return i128{high} * (i128{1} << 63) + low;
}

}  // namespace

CellSums::CellSums(const Runtime& runtime, const GridLayout& layout, std::vector<FixedPoint> units,
                   const std::vector<KernelNode>& table)
    : runtime_(runtime),
      layout_(layout),
      planes_(layout.planesOf(runtime.comm.rank())),
      cells_(planes_.size() * layout.axes[layout.split].stride),
      units_(std::move(units)),
      table_(runtime.device, table),
      sums_(Buffer<i128>::filled(runtime.device, cells_ * std::ssize(units_), 0)) {}

void CellSums::add(const Buffer<Stamp>& stamps, const Buffer<double>& amounts) {
  Device& device = runtime_.device;
  const i64 count = stamps.size();
  const auto footprintOf = [at = stamps.data(), layout = layout_, planes = planes_, table = table_.data()]
      KITH_DEVICE(i64 stamp) -> Footprint { return {at[stamp], layout, planes, table}; };
  Buffer<i64> starts = tabulate<i64>(
      device, count + 1, [=] KITH_DEVICE(i64 stamp) -> i64 { return stamp < count ? footprintOf(stamp).tiles() : 0; });
  const i64 tiles = scanCounts(device, starts);

  const i64* const firstTiles = starts.data();
  const double* const allAmounts = amounts.data();
  i128* const sums = sums_.data();
  const i64 channels = std::ssize(units_);
  const i64 firstCell = planes_.begin * layout_.axes[layout_.split].stride;
  const bool onGpu = device.memory() == Memory::device;
  const bool alone = !onGpu && device.threads() == 1;  // and so needs no atomic additions
  // Tiles that are close in the list cost much the same, so each of the CPU's threads takes runs from all over a batch.
  const i64 threads = onGpu ? 1 : device.threads();
  const i64 batch = onGpu ? 1 << 22 : threads << 14;
  for (i64 first = 0; first < tiles; first += batch) {
    Interruptible::throwIfStopped();
    const i64 tilesEach = roundUp(divideUp(lesser(batch, tiles - first), threads), kTilesInRun);
    forEach(device, threads * tilesEach, [=] KITH_DEVICE(i64 i) {
      const i64 run = i % tilesEach / kTilesInRun * threads + i / tilesEach;
      const i64 tile = first + run * kTilesInRun + i % kTilesInRun;
      if (tile >= tiles) return;
      const i64 stamp = segmentOf(firstTiles, count, tile);
      const double* const amount = allAmounts + stamp * channels;
      footprintOf(stamp).forEachShare(tile - firstTiles[stamp], [&](i64 cell, double share) {
        i128* const sum = sums + (cell - firstCell) * channels;
        for (i64 channel = 0; channel < channels; ++channel) {
          const i128 term = wholeUnits(share * amount[channel]);
          if (alone) {
            sum[channel] += term;
          } else {
            atomic::addWide(sum + channel, term);
          }
        }
      });
    });
  }
}

void CellSums::store(Grid& grid, Memory memory) const {
  const i128* const sums = sums_.data();
  const i64 channels = std::ssize(units_);
  const FixedPoint massUnit = units_.front();
  const auto massIn = [=] KITH_DEVICE(i64 cell) -> i128 { return sums[cell * channels]; };
  grid.mass = massUnit.value(sumOverRanks(runtime_, reduce(runtime_.device, cells_, i128{0}, massIn, Plus{})));

  const double volume = layout_.volume;
  grid.densities = tabulateResult<double>(runtime_, memory, cells_, 1, [=] KITH_DEVICE(i64 cell, int) -> double {
    return massUnit.value(massIn(cell)) / volume;
  });
  if (channels == 1) return;
  const Buffer<FixedPoint> allUnits(runtime_.device, units_);
  const FixedPoint* const units = allUnits.data();
  const auto width = static_cast<int>(channels - 1);
  grid.means = tabulateResult<double>(runtime_, memory, cells_, width, [=] KITH_DEVICE(i64 cell, int column) -> double {
    const i128* const sum = sums + cell * channels;
    const int channel = 1 + column;
    if (sum[0] == 0) return notANumber<double>();
    return std::ldexp(toDouble(sum[channel]) / toDouble(sum[0]), units[channel].exponent - massUnit.exponent);
  });
}

}  // namespace kith::KITH_BACKEND
