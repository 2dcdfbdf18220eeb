#pragma once

#include <vector>

#include "src/search/range/edge_cells.hpp"
#include "src/search/range/sight_task.hpp"

namespace kith {

/// The storage behind `SightBins`.
template <class Real>
class StoredSightBins {
 public:
  /// `first` and `second` are squared edges. `axis` is the line of sight, unless `kind` takes the midpoint's.
  StoredSightBins(Device& device, const Space<Real>& space, SightKind kind, int axis, const std::vector<Real>& first,
                  const std::vector<Real>& second);

  const SightBins<Real>& view() const { return view_; }

 private:
  Buffer<Real> edges_[2];
  EdgeCells<Real> cells_[2];
  SightBins<Real> view_;
};

namespace KITH_BACKEND {

template <class Real>
void countPairsInSight(Device& device, const SightTask<Real>& task);

}  // namespace KITH_BACKEND
}  // namespace kith
