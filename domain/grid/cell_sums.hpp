#pragma once

#include "domain/grid/shares.hpp"
#include "domain/input/fields.hpp"

namespace kith::KITH_BACKEND {

/// What the cells in this rank's planes have received. A cell has a sum for each *channel*: its mass, and then that
/// times each value of the field. The sums are integers, so the order in which stamps arrive does not matter.
class CellSums {
 public:
  /// `units` has one for each channel, and `table` is the kernel's.
  CellSums(const Runtime& runtime, const GridLayout& layout, std::vector<FixedPoint> units,
           const std::vector<KernelNode>& table);

  /// Divides the amounts of each stamp among the cells. `amounts` has a row of channels for each, in their units.
  void add(const Buffer<Stamp>& stamps, const Buffer<double>& amounts);

  /// Sets the mass, the densities and the means. Collective.
  void store(Grid& grid, Memory memory) const;

 private:
  const Runtime& runtime_;
  GridLayout layout_;
  CellRange planes_;
  i64 cells_;
  std::vector<FixedPoint> units_;
  Buffer<KernelNode> table_;
  Buffer<i128> sums_;
};

}  // namespace kith::KITH_BACKEND
