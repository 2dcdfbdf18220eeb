#pragma once

#include <optional>

#include "domain/visits.hpp"

namespace kith::KITH_BACKEND {

/// The points of other ranks that some of this rank's queries need, each once, numbered in order of id.
struct Halo {
  Buffer<u32> lent;  ///< The numbers of this rank's points that are in other ranks' halos, once for each, by rank.
  std::optional<Route> route;
  Buffer<u64> ids;

  /// The halo's rows of an array that each rank holds by number. Collective.
  template <class T>
  Buffer<T> fetch(Device& device, const T* byNumber, i64 width) const {
    return route ? route->forwardSorted(gather(device, byNumber, lent, width).data(), width) : Buffer<T>();
  }
};

/// Each traveller visits the ranks it reaches, and these lend the `k` points nearest to it within its limit. So a lone
/// point beside a dense cluster imports k points, not the cluster. Collective.
template <class Real>
Halo importHalo(const Forest<Real>& forest, const PointsView<Real>& queries, const Buffer<u32>& travellers,
                const Reach<Real>& reach, i64 k);

}  // namespace kith::KITH_BACKEND
