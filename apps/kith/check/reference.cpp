#include "check/reference.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace kith::cli::check {

template <class Real>
auto Reference<Real>::nearest(std::int64_t index, std::int64_t k) -> std::vector<Neighbour> {
  std::vector<Neighbour> found;
  for (int halves = 2; std::ssize(found) < k; ++halves) found = within(index, 0.5 * halves);
  std::partial_sort(found.begin(), found.begin() + k, found.end());
  found.resize(k);
  return found;
}

template <class Real>
std::int64_t Reference<Real>::label(std::int64_t index) {
  // A lattice that is linked at its spacing is one group, through all ranks. The clustered points form only small ones.
  if (problem_.pattern() == Pattern::lattice) return 0;
  if (const auto known = labels_.find(index); known != labels_.end()) return known->second;

  std::set<std::int64_t> group{index};
  for (std::vector<std::int64_t> unvisited{index}; !unvisited.empty();) {
    const std::int64_t member = unvisited.back();
    unvisited.pop_back();
    for (const Neighbour& linked : inRange(member)) {
      if (group.insert(linked.second).second) unvisited.push_back(linked.second);
    }
  }
  for (const std::int64_t member : group) labels_[member] = *group.begin();
  return *group.begin();
}

template <class Real>
auto Reference<Real>::within(std::int64_t index, double distance) -> std::vector<Neighbour> {
  const std::array<Real, 3> centre = problem_.positionOf<Real>(index);
  Cell first{};
  Cell last{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t cells = problem_.cellsAlong(axis);
    const double reach = distance + 1e-6 * static_cast<double>(cells);  // more than rounding can take off a distance
    first[axis] = static_cast<std::int64_t>(std::floor(centre[axis] - reach));
    last[axis] = static_cast<std::int64_t>(std::floor(centre[axis] + reach));
    if (box_.lengths[axis] == 0) first[axis] = std::max<std::int64_t>(first[axis], 0);
    last[axis] = std::min(last[axis], (box_.lengths[axis] == 0 ? 0 : first[axis]) + cells - 1);
  }

  const auto wrap = [&](std::int64_t at, int axis) {
    return (at + problem_.cellsAlong(axis)) % problem_.cellsAlong(axis);
  };
  std::vector<Neighbour> found;
  for (std::int64_t x = first[0]; x <= last[0]; ++x) {
    for (std::int64_t y = first[1]; y <= last[1]; ++y) {
      for (std::int64_t z = first[2]; z <= last[2]; ++z) {
        for (const Point& other : pointsIn({wrap(x, 0), wrap(y, 1), wrap(z, 2)})) {
          const Real apart = square(centre, other.position);
          if (apart <= distance * distance) found.emplace_back(apart, other.index);
        }
      }
    }
  }
  return found;
}

template <class Real>
auto Reference<Real>::pointsIn(const Cell& cell) -> const CellPoints& {
  constexpr std::size_t kMostKept = 1 << 14;
  if (cells_.size() > kMostKept) cells_.clear();
  const auto [entry, isNew] = cells_.try_emplace(cell);
  for (int which = 0; isNew && which < Problem::kPointsInCell; ++which) {
    const std::int64_t index = problem_.indexOf(cell, which);
    entry->second.at(which) = {problem_.positionOf<Real>(index), index};
  }
  return entry->second;
}

template <class Real>
Real Reference<Real>::square(const std::array<Real, 3>& a, const std::array<Real, 3>& b) const {
  Real sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    Real gap = std::abs(a[axis] - b[axis]);
    if (box_.lengths[axis] > 0) gap = std::min(gap, static_cast<Real>(box_.lengths[axis]) - gap);
    sum = std::fma(gap, gap, sum);
  }
  return sum;
}

template class Reference<float>;
template class Reference<double>;

}  // namespace kith::cli::check
