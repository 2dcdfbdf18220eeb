#pragma once

#include "src/search/kernels.hpp"

namespace kith::KITH_BACKEND {

/// The friends-of-friends components of one tree, as a union-find over its tree indices.
template <class Real>
class Linker {
 public:
  /// Links the tree's points to each other. Leaves `room` for so many imported points, though more may come.
  Linker(Device& device, const TreeView<Real>& tree, Real limit, i64 room);

  /// Links other ranks' points to the tree's, and through them the tree's to each other. Point i is already joined to
  /// point `joinedTo[i]` <= i of the `imported`. Returns the root that each now has in the tree, or `kNone`.
  Buffer<TreeIndex> linkImported(const PointsView<Real>& imported, const Buffer<u32>& joinedTo);

  /// The union-find itself. Valid until the next call of `linkImported`.
  TreeIndex* parents() { return parent_.data(); }

  /// Finds the nodes whose points are all in one component, so that later searches can skip them.
  void findNodeRoots();

 private:
  Device& device_;
  LinkTask<Real> task_;
  Buffer<TreeIndex> parent_;
  Buffer<TreeIndex> nodeRoots_;
};

}  // namespace kith::KITH_BACKEND
