#include "check/problem.hpp"

#include <algorithm>
#include <cmath>

#include "particles/random.hpp"

namespace kith::cli::check {
namespace {

/// In [0, 1).
double hashToUnit(std::uint64_t key) { return Random(0, 0).skip(key).uniform(); }

std::int64_t flatten(const Cell& at, const Cell& sizes) { return (at[0] * sizes[1] + at[1]) * sizes[2] + at[2]; }

Cell unflatten(std::int64_t number, const Cell& sizes) {
  return {number / sizes[2] / sizes[1], number / sizes[2] % sizes[1], number % sizes[2]};
}

}  // namespace

Problem::Problem(Pattern pattern, Dealing dealing, int ranks, std::int64_t side)
    : pattern_(pattern), dealing_(dealing), ranks_(ranks), side_(side) {
  // As near to a cube as the factors of the number of ranks allow.
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor) *std::ranges::min_element(bricks_) *= factor;
  }
}

Box Problem::box() const {
  Box box = Box::open();
  if (pattern_ == Pattern::lattice) return box;
  for (int axis = 0; axis < 3; ++axis) box.lengths.at(axis) = static_cast<double>(cellsAlong(axis));
  return box;
}

io::Rows Problem::shareOf(int rank) const {
  const auto start = [&](std::int64_t of) {
    if (dealing_ == Dealing::halfEmpty) return std::min(of + of % 2, ranks_) * pointsInBrick();
    const bool isShifted = dealing_ == Dealing::pieces && of > 0 && of < ranks_;
    return of * pointsInBrick() + (isShifted ? pointsInBrick() / 19 : 0);
  };
  return {start(rank), start(rank + 1) - start(rank)};
}

std::int64_t Problem::numberOf(std::int64_t index) const {
  return dealing_ == Dealing::scattered ? index % pointsInBrick() * ranks_ + index / pointsInBrick() : index;
}

std::int64_t Problem::indexOf(const Cell& cell, int which) const {
  const std::int64_t brick = flatten({cell[0] / side_, cell[1] / side_, cell[2] / side_}, bricks_);
  const std::int64_t inBrick = flatten({cell[0] % side_, cell[1] % side_, cell[2] % side_}, {side_, side_, side_});
  const std::int64_t number = brick * pointsInBrick() + inBrick * kPointsInCell + which;
  return dealing_ == Dealing::scattered ? number % ranks_ * pointsInBrick() + number / ranks_ : number;
}

Cell Problem::cellOf(std::int64_t index) const {
  const std::int64_t number = numberOf(index);
  const Cell brick = unflatten(number / pointsInBrick(), bricks_);
  Cell cell = unflatten(number % pointsInBrick() / kPointsInCell, {side_, side_, side_});
  for (int axis = 0; axis < 3; ++axis) cell.at(axis) += brick.at(axis) * side_;
  return cell;
}

/// Each of a cell's eight points belongs to one of its corners. Some corners draw their points close, from all the
/// cells that meet there, and so from up to eight ranks.
template <class Real>
std::array<Real, 3> Problem::positionOf(std::int64_t index) const {
  const std::int64_t number = numberOf(index);
  const Cell cell = cellOf(index);
  const Cell isUpper = unflatten(number % kPointsInCell, {2, 2, 2});
  const Cell cells{cellsAlong(0), cellsAlong(1), cellsAlong(2)};
  Cell corner{};
  for (int axis = 0; axis < 3; ++axis) corner.at(axis) = (cell.at(axis) + isUpper.at(axis)) % cells.at(axis);
  const double spread = hashToUnit(~static_cast<std::uint64_t>(flatten(corner, cells))) < 0.3 ? 0.1 : 1;

  std::array<Real, 3> position{};
  for (int axis = 0; axis < 3; ++axis) {
    const double fromCorner =
        pattern_ == Pattern::lattice ? kLatticeSpacing / 2 : spread * hashToUnit(3 * number + axis);
    const auto low = static_cast<Real>(cell.at(axis));
    const auto inCell = static_cast<Real>(isUpper.at(axis) != 0 ? 1 - fromCorner : fromCorner);
    position.at(axis) = std::min(low + inCell, std::nextafter(low + 1, low));
  }
  return position;
}

template std::array<float, 3> Problem::positionOf(std::int64_t) const;
template std::array<double, 3> Problem::positionOf(std::int64_t) const;

}  // namespace kith::cli::check
