#pragma once

#include <map>
#include <utility>
#include <vector>

#include "check/problem.hpp"

namespace kith::cli::check {

/// Finds the right answers for any point, by comparing it with every point in the cells around it. Its time does not
/// depend on the size of the problem, and it shares no code with the library.
template <class Real>
class Reference {
 public:
  /// A squared distance and an index, which is the order of neighbours.
  using Neighbour = std::pair<Real, std::int64_t>;

  explicit Reference(const Problem& problem) : problem_(problem), box_(problem.box()) {}

  /// The distance at which points are counted and linked: less than a cell, and exact in both precisions.
  double radius() const { return problem_.pattern() == Pattern::lattice ? Problem::kLatticeSpacing : 0.25; }

  /// Ascending, and with the point itself.
  std::vector<Neighbour> nearest(std::int64_t index, std::int64_t k);

  /// Those within `radius()`, in any order.
  std::vector<Neighbour> inRange(std::int64_t index) { return within(index, radius()); }

  /// The smallest index in the point's group.
  std::int64_t label(std::int64_t index);

 private:
  struct Point {
    std::array<Real, 3> position;
    std::int64_t index;
  };
  using CellPoints = std::array<Point, Problem::kPointsInCell>;

  std::vector<Neighbour> within(std::int64_t index, double distance);
  const CellPoints& pointsIn(const Cell& cell);
  Real square(const std::array<Real, 3>& a, const std::array<Real, 3>& b) const;

  const Problem& problem_;
  Box box_;
  std::map<Cell, CellPoints> cells_;  ///< Those that were used lately.
  std::map<std::int64_t, std::int64_t> labels_;
};

}  // namespace kith::cli::check
