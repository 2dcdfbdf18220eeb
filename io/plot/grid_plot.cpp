#include "io/plot/grid_plot.hpp"

#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "io/arrays/host_arrays.hpp"
#include "io/cosmology/simulation.hpp"
#include "io/plot/chart.hpp"

namespace kith::io {
namespace {

constexpr int kLongestSide = 1024;

/// The mean densities in bins of whole cells, of which there are no more than pixels. Making one is collective.
class BinnedGrid {
 public:
  /// A grid of three axes is `depth` long on the last.
  BinnedGrid(comm::Communicator& world, const Grid& grid, double depth)
      : cells_{grid.shape[0], grid.shape[1]},
        bins_{std::min<std::int64_t>(cells_[0], kLongestSide), std::min<std::int64_t>(cells_[1], kLongestSide)} {
    // Integers add up alike on any number of ranks.
    const std::int64_t layers = grid.shape.size() == 3 ? grid.shape[2] : 1;
    const auto mostInBin = static_cast<std::uint64_t>((cells_[0] / bins_[0] + 1) * (cells_[1] / bins_[1] + 1) * layers);
    const double top = rangesOf(world, grid.densities).high[0];
    const double unitsInTop = std::ldexp(1, 62 - static_cast<int>(std::bit_width(mostInBin)));
    std::vector<std::int64_t> sums(bins_[0] * bins_[1]);
    const double* density = grid.densities.as<const double>().data();
    for (std::int64_t x = grid.first_plane; x < grid.first_plane + grid.planes; ++x) {
      for (std::int64_t y = 0; y < cells_[1]; ++y) {
        std::int64_t& sum = sums[binOf(x, 0) * bins_[1] + binOf(y, 1)];
        for (std::int64_t z = 0; z < layers; ++z, ++density) {
          if (*density > 0) sum += static_cast<std::int64_t>(std::min(*density / top, 1.0) * unitsInTop);
        }
      }
    }
    world.allReduce(sums, comm::Reduction::sum);
    for (std::int64_t bin = 0; bin < std::ssize(sums); ++bin) {
      const auto summed = static_cast<double>(cellsIn(bin / bins_[1], 0) * cellsIn(bin % bins_[1], 1) * layers);
      values_.push_back(static_cast<double>(sums[bin]) / unitsInTop / summed * top *
                        (grid.shape.size() == 3 ? depth : 1));
    }
  }

  /// At these fractions of the two axes.
  double at(double x, double y) const {
    const auto bin = [&](double fraction, int axis) {
      return binOf(static_cast<std::int64_t>(fraction * static_cast<double>(cells_.at(axis))), axis);
    };
    return values_[bin(x, 0) * bins_[1] + bin(y, 1)];
  }

  /// The range for the colours. It leaves out the faintest bins, which hold a thousandth of the mass between them.
  Axis scale() const {
    std::vector<double> sorted = values_;
    std::ranges::sort(sorted);
    const double high = sorted.back();
    if (high == 0) return {};
    const double faint = 1e-3 * std::accumulate(sorted.begin(), sorted.end(), 0.0);
    auto next = sorted.begin();
    for (double below = *next; below <= faint;) below += *++next;
    const double low = std::max(*next, 1e-8 * high);
    if (high > 30 * low) return {.low = std::log10(low), .length = std::log10(high / low), .logarithmic = true};
    return high > 1.001 * low ? Axis{.low = low, .length = high - low} : Axis{.length = 2 * high};
  }

 private:
  std::int64_t binOf(std::int64_t cell, int axis) const { return ((cell + 1) * bins_.at(axis) - 1) / cells_.at(axis); }

  std::int64_t cellsIn(std::int64_t bin, int axis) const {
    return (bin + 1) * cells_.at(axis) / bins_.at(axis) - bin * cells_.at(axis) / bins_.at(axis);
  }

  std::array<std::int64_t, 2> cells_;
  std::array<std::int64_t, 2> bins_;
  std::vector<double> values_;
};

}  // namespace

std::string plotGrid(comm::Communicator& world, const Grid& grid, Projection projection, const GridLabels& labels) {
  const BinnedGrid bins(world, grid, grid.high.back() - grid.low.back());
  if (world.rank() != 0) return {};

  const auto axisOf = [&](int index) {
    return Axis{.low = grid.low[index],
                .length = grid.high[index] - grid.low[index],
                .label = withUnit(std::string(1, "xyz"[index]), labels.length_unit)};
  };
  const Axis across = axisOf(projection == Projection::x ? 1 : 0);
  const Axis up = axisOf(projection == Projection::x || projection == Projection::y ? 2 : 1);
  // The picture is to scale, unless a side would then be too short for its labels.
  const auto pixels = [&](const Axis& axis) {
    return std::max(static_cast<int>(kLongestSide * (axis.length / std::max(across.length, up.length))),
                    kLongestSide / 4);
  };
  const Rectangle panel{130, 60, pixels(across), pixels(up)};
  const Rectangle bar{panel.right() + 160, panel.top, 32, std::max(panel.height, kLongestSide / 2)};
  Axis scale = bins.scale();
  scale.label = labels.density;

  Canvas canvas(bar.right() + 30, bar.bottom() + 84, {255, 255, 255});
  for (int y = 0; y < panel.height; ++y) {
    for (int x = 0; x < panel.width; ++x) {
      const double value = bins.at((x + 0.5) / panel.width, (y + 0.5) / panel.height);
      const double level = scale.fractionOf(scale.logarithmic ? std::log10(value) : value);
      canvas.fill({panel.left + x, panel.bottom() - 1 - y, 1, 1}, heat(level));
    }
  }
  for (int y = 0; y < bar.height; ++y) {
    canvas.fill({bar.left, bar.bottom() - 1 - y, bar.width, 1}, heat((y + 0.5) / bar.height));
  }
  drawFrame(canvas, panel, across, up, "");
  drawFrame(canvas, bar, {.length = 0}, scale, "");
  canvas.text(panel.left, 28, labels.title, Canvas::Anchor::left, kInk);
  return canvas.png();
}

}  // namespace kith::io
