#include "io/snapshot/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include "io/arrays/blocks.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

/// Sets the entry of each cell that holds one of every `step`-th point. The cells divide `box` into `side` on each
/// axis.
void markCells(std::vector<std::int64_t>& occupied, const Array& positions, std::int64_t step, const Box& box,
               std::int64_t side) {
  visitReals(positions, [&](auto coordinates) {
    for (std::int64_t row = 0; row < positions.rows(); row += step) {
      std::int64_t cell = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const double turns = coordinates[3 * row + axis] / box.lengths.at(axis);
        const double along = std::isfinite(turns) ? turns - std::floor(turns) : 0;
        cell = cell * side + std::min(static_cast<std::int64_t>(along * static_cast<double>(side)), side - 1);
      }
      occupied[cell] = 1;
    }
  });
}

}  // namespace

Extent::Extent(comm::Communicator& world, const Array& positions)
    : ranges_(rangesOf(world, positions)),
      total_(world.sum(positions.rows())),
      dimensions_(static_cast<int>(positions.columns())) {
  constexpr double kRounding = 1e-6;
  double widest = 0;
  for (int axis = 0; axis < dimensions_; ++axis) widest = std::max(widest, span(axis));
  for (int axis = 0; axis < dimensions_; ++axis) {
    const bool flat = total_ > dimensions_ && span(axis) < kRounding * widest;
    (flat ? flat_ : spread_).push_back(axis);
  }
}

double Extent::meanSpacingIn(const Box& box) const {
  std::vector<double> sides;
  for (const int axis : spread_) {
    const double period = box.lengths.at(axis);
    if (period > 0 || span(axis) > 0) sides.push_back(period > 0 ? period : span(axis));
  }
  if (sides.empty() || total_ == 0) return 0;
  // The volume for each point is taken relative to a cube with the first side, so that nothing overflows.
  double share = 1 / static_cast<double>(total_);
  for (const double side : sides) share *= side / sides.front();
  if (sides.size() == 3) return sides.front() / std::cbrt(1 / share);
  return sides.front() * std::pow(share, 1 / static_cast<double>(sides.size()));
}

std::string Extent::describeFlatness() const { return "the points have no extent along " + namesOf(flat_); }

std::string Extent::flatnessNotice() const {
  std::string numbers;  // a table's columns need not have names
  for (const int axis : spread_) numbers += fmt::format("{}{}", numbers.empty() ? "" : ",", axis + 1);
  return fmt::format("{}, but volumes are taken in {} dimensions; choose the other axes with --columns, such as {}",
                     describeFlatness(), dimensions_, numbers);
}

std::optional<std::string> Extent::misfitNotice(const Box& box) const {
  constexpr double kDrift =
      0.05;  // codes wrap their particles only now and then, and initial conditions may not at all
  bool inThousandth = total_ > 0;
  for (int axis = 0; axis < dimensions_; ++axis) {
    const double side = box.lengths.at(axis);
    const double low = ranges_.low.at(axis);
    const double high = ranges_.high.at(axis);
    const auto liesFrom = [&](double edge) {
      return low >= edge - kDrift * side && high <= edge + (1 + kDrift) * side;
    };
    if (side > 0 && !liesFrom(0) && !liesFrom(-side / 2)) {
      return fmt::format(
          "the points run from {:.6g} to {:.6g} along {}, far outside the file's box of {:.6g}, and are wrapped into "
          "it; --box gives another, or none",
          low, high, namesOf({axis}), side);
    }
    inThousandth = inThousandth && std::max(std::abs(low), std::abs(high - side / 1000)) < kDrift * side / 1000;
  }
  if (!inThousandth) return std::nullopt;
  return fmt::format(
      "the points span a thousandth of the file's box of {:.6g}, as if that were in another unit; see --box",
      box.lengths[0]);
}

std::optional<bool> fillsBox(comm::Communicator& world, const Array& positions, const Box& box) {
  // The cells are so large that even voids hold a point.
  constexpr double kPointsPerCell = 16;
  constexpr double kMostCellsPerSide = 8;
  constexpr double kLeastOccupied = 0.85;
  const auto total = static_cast<double>(world.sum(positions.rows()));
  const auto side = static_cast<std::int64_t>(std::min(std::cbrt(total / kPointsPerCell), kMostCellsPerSide));
  if (positions.columns() != 3 || !(volumeOf(box) > 0) || side < 3) return std::nullopt;

  std::vector<std::int64_t> occupied(side * side * side);
  const auto isFull = [&] {
    world.allReduce(std::span(occupied), comm::Reduction::max);
    return static_cast<double>(std::ranges::count(occupied, 1)) >=
           kLeastOccupied * static_cast<double>(occupied.size());
  };
  // If a sample fills the box, then so do all the points.
  constexpr std::int64_t kSampled = 1 << 16;
  markCells(occupied, positions, 1 + positions.rows() / kSampled, box, side);
  if (isFull()) return true;

  std::mutex mutex;
  forEachBlock(world.hostShare().threads, positions.rows(), [&](Rows block) {
    std::vector<std::int64_t> ofBlock(occupied.size());
    markCells(ofBlock, rowsOf(positions, block), 1, box, side);
    const std::scoped_lock lock(mutex);
    std::ranges::transform(occupied, ofBlock, occupied.begin(), std::bit_or());
  });
  return isFull();
}

std::optional<std::string> missingBoxNotice(const Description& file) {
  if (file.box != Box::open() || !(file.comoving || file.format == Format::tipsy)) return std::nullopt;
  return "the file gives no periodic box, so space is open; see --box";
}

}  // namespace kith::io
