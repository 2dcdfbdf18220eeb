// Lists the pairs of points within one distance, on the CPU.
#pragma once

#include "src/device/device.hpp"
#include "src/tree/tree_view.hpp"

namespace kith::cpu {

/// Unlike a radius search, this owes no query a list of its own. So a block of 32 queries walks the tree together, a
/// pair within one tree is found once, and pairs are written in the order in which they are found.
struct ClosePairTask {
  TreeView<double> tree;
  PointsView<double> queries;
  bool areOwn = false;  ///< The queries are the tree's points, and pair only with later ones.
  double limit = 0;
  i64* offsets = nullptr;  ///< Where each block's pairs start in `rows`. Without `rows`, this is filled with counts.
  /// For each pair, the local indices of the point and the query or, if the queries `areOwn`, of both in ascending
  /// order. With `distances`, the bits of the distance follow.
  i64* rows = nullptr;
  bool distances = false;
};

void findClosePairs(Device& device, const ClosePairTask& task);

}  // namespace kith::cpu
