#pragma once

#include <optional>

#include "domain/decomposition/partition.hpp"
#include "domain/exchange/exchange_plan.hpp"

namespace kith::KITH_BACKEND {

/// Which rank owns each point, and under which local index. It does not depend on where the points are now, so a tree
/// shares it with its updates.
struct Ownership {
  /// `firsts` are as `offsets`. The points stay on the ranks that gave them.
  Ownership(const Runtime& runtime, std::vector<GlobalIndex> firsts);

  /// Sends each point to the rank whose part of `curve` it lies in. Collective.
  template <class Real>
  void divide(const Runtime& runtime, const PointSource<Real>& given, const Curve& curve);

  /// Settles the order on the owners. Any `given` ids are in the caller's order and below 2^bits. Collective.
  void order(const Runtime& runtime, const std::optional<Buffer<i64>>& given, int bits);

  std::vector<GlobalIndex> offsets;    ///< The global index of each rank's first given point, and then the total.
  std::optional<Partition> partition;  ///< None if the points stay on the ranks that gave them.
  ExchangePlan migration;              ///< From the ranks that gave the points to their owners.
  Buffer<GlobalIndex> globalIndices;   ///< Empty if the migration is the identity.
  std::optional<Buffer<i64>> ids;      ///< None if the ids are the global indices.
  double cost = 1;                     ///< When it was new. See "domain/decomposition/cost.hpp".
};

/// Throws unless the ranks' `ids`, which are below 2^bits, are distinct. Collective.
void refuseRepeats(const Runtime& runtime, const Buffer<i64>& ids, int bits);

}  // namespace kith::KITH_BACKEND
