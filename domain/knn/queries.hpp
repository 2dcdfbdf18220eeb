#pragma once

#include <optional>

#include "domain/forest.hpp"
#include "src/search/kernels.hpp"

namespace kith::KITH_BACKEND {

/// Queries on the ranks that own their parts of space, in order along the curve.
template <class Real>
struct Queries {
  /// The forest's own points, unless `separate` are given. Collective.
  Queries(const Forest<Real>& forest, const std::optional<Points>& separate, const Field& idField);

  PointsView<Real> view{};
  QueryLayout layout = QueryLayout::own;
  IndexMap positions;  ///< By number, as are the ids.
  IndexMap ids;
  std::vector<i64> offsets;  ///< The position of each rank's first given query, and then the total.
  i64 given = 0;
  Memory memory = Memory::host;
  bool atHome = false;  ///< Every query is on the rank that gave it.

 private:
  PointBlocks<Real> blocks_;
  Buffer<i64> positions_;
  Buffer<i64> ids_;
};

/// `map` of each query's number.
template <class Real>
Buffer<i64> byPlace(Device& device, const PointsView<Real>& queries, IndexMap map) {
  return tabulate<i64>(device, queries.count,
                       [map, numbers = queries.numbers] KITH_DEVICE(i64 i) { return map(numbers[i]); });
}

/// The way from some queries back to the rows that their callers gave them in.
class WayBack {
 public:
  /// For `some`, a slice of `queries`. Collective.
  template <class Real>
  WayBack(const Runtime& runtime, const Queries<Real>& queries, const PointsView<Real>& some)
      : WayBack(runtime, queries.offsets, byPlace(runtime.device, some, queries.positions), queries.atHome) {}

  /// Puts a packed row for each query in its place in `result`. Collective.
  void deliver(const Array& result, const void* rows) const;

 private:
  WayBack(const Runtime& runtime, const std::vector<i64>& offsets, const Buffer<i64>& positions, bool atHome);

  const Runtime& runtime_;
  Route route_;
  Buffer<u32> places_;
};

}  // namespace kith::KITH_BACKEND
