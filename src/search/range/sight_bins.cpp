#include "src/search/range/sight_bins.hpp"

#include <limits>

namespace kith {
namespace {

constexpr u32 kMostCells = 1 << 16;  // enough for 4000 equal bins

template <class Real>
Sight<Real> makeSight(const Space<Real>& space, SightKind kind, int axis, const std::vector<Real>& first,
                      const std::vector<Real>& second) {
  Sight<Real> sight{kind, {0, 1, 2, axis}, {3}, first.front(), first.back(), infinity<Real>(), infinity<Real>()};
  if (kind == SightKind::axisPi) {
    for (int turned = axis; turned < 2; ++turned) sight.axes[turned] = turned + 1;
    sight.axes[2] = axis;
    sight.across = first.back();
    sight.along = second.back();
  }
  if (!sight.hasMu()) {
    // The squares of r_p and pi add up to that of the distance only to within a few roundings.
    constexpr Real kSlack = 1 + 64 * std::numeric_limits<Real>::epsilon();
    sight.reach = (first.back() + second.back()) * kSlack + std::numeric_limits<Real>::min();
  }
  for (int turned = 0; turned < Sight<Real>::kAxes; ++turned) {
    sight.space.period[turned] = space.period[sight.axes[turned]];
    sight.space.frame.low[turned] = space.frame.low[sight.axes[turned]];
    sight.space.frame.high[turned] = space.frame.high[sight.axes[turned]];
  }
  return sight;
}

template <class Real>
BinAxis<Real> makeAxis(Device& device, const std::vector<Real>& edges, Buffer<Real>& stored, EdgeCells<Real>& cells) {
  stored = {device, edges};
  return {stored.data(), static_cast<u32>(edges.size() - 1),
          makeEdgeTable<Real>(device, edges, kMostCells, cells).value_or(EdgeTable<Real>{})};
}

}  // namespace

template <class Real>
StoredSightBins<Real>::StoredSightBins(Device& device, const Space<Real>& space, SightKind kind, int axis,
                                       const std::vector<Real>& first, const std::vector<Real>& second)
    : view_{makeSight(space, kind, axis, first, second), makeAxis(device, first, edges_[0], cells_[0]),
            makeAxis(device, second, edges_[1], cells_[1])} {}

template class StoredSightBins<float>;
template class StoredSightBins<double>;

}  // namespace kith
