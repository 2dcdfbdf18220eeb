#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "src/device/buffer.hpp"
#include "src/search/range/edge_table.hpp"

namespace kith {

/// The storage behind an `EdgeTable`.
template <class Real>
using EdgeCells = Buffer<typename EdgeTable<Real>::Cell>;

/// The table with the widest cells that keep the `edges` apart. Nothing if that takes more than `mostCells`.
template <class Real>
std::optional<EdgeTable<Real>> makeEdgeTable(Device& device, std::span<const Real> edges, u32 mostCells,
                                             EdgeCells<Real>& storage) {
  u32 shift = 31;
  const auto cellOf = [&](Real edge) { return edge > 0 ? leadingBits(edge) >> shift : 0; };
  while (std::ranges::adjacent_find(edges, {}, cellOf) != edges.end()) {
    if (shift-- == 0) return std::nullopt;
  }
  const u32 first = cellOf(edges[1]) - 1;
  const u32 last = greater(cellOf(edges[edges.size() - 2]), first) + 1;
  if (last - first >= mostCells) return std::nullopt;
  std::vector<typename EdgeTable<Real>::Cell> cells{{edges[0], 0}};
  for (u32 cell = first + 1, below = 1; cell <= last; ++cell) {
    if (cellOf(edges[below]) < cell) ++below;
    cells.push_back({edges[below], below});
  }
  storage = {device, cells};
  return EdgeTable<Real>{storage.data(), shift, first, last};
}

}  // namespace kith
