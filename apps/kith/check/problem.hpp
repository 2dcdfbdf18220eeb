// The points that `kith check` searches. Each is a function of its cell, so a rank can make those near its own, and
// find the right answers without the other ranks.
#pragma once

#include <array>
#include <cstdint>

#include "io/arrays/rows.hpp"
#include "kith/box.hpp"

namespace kith::cli::check {

using Cell = std::array<std::int64_t, 3>;

/// `clustered` points lie in a periodic box, in clumps that straddle the cells. The `lattice`, whose distances tie,
/// lies in open space.
enum class Pattern { clustered, lattice };

/// How the ranks give the points.
enum class Dealing {
  scattered,  ///< In turn, so that each rank has some everywhere.
  bricks,     ///< A brick each.
  pieces,     ///< The end of one brick and the start of the next, like pieces of a curve.
  halfEmpty,  ///< Two bricks on each even rank, and none on the odd ones.
};

/// Space is a grid of bricks, one for each rank. A brick is a cube of unit cells, with a few points in each.
class Problem {
 public:
  static constexpr int kPointsInCell = 8;
  static constexpr double kLatticeSpacing = 0.5;

  /// `side` is the number of cells along a brick's edge.
  Problem(Pattern pattern, Dealing dealing, int ranks, std::int64_t side);

  Pattern pattern() const { return pattern_; }
  std::int64_t total() const { return ranks_ * pointsInBrick(); }
  std::int64_t cellsAlong(int axis) const { return bricks_.at(axis) * side_; }
  Box box() const;

  /// The indices of the points that `rank` gives.
  io::Rows shareOf(int rank) const;

  /// A point's index, and which of its cell's points it is, determine each other.
  std::int64_t indexOf(const Cell& cell, int which) const;
  Cell cellOf(std::int64_t index) const;

  /// Inside the point's cell, in float or double.
  template <class Real>
  std::array<Real, 3> positionOf(std::int64_t index) const;

 private:
  std::int64_t pointsInBrick() const { return side_ * side_ * side_ * kPointsInCell; }

  /// Points are numbered brick by brick, and in a brick cell by cell.
  std::int64_t numberOf(std::int64_t index) const;

  Pattern pattern_;
  Dealing dealing_;
  std::int64_t ranks_;
  std::int64_t side_;
  Cell bricks_{1, 1, 1};
};

}  // namespace kith::cli::check
