#pragma once

#include "domain/decomposition/top_tree_view.hpp"
#include "domain/runtime/runtime.hpp"
#include "src/tree/tree.hpp"

namespace kith::KITH_BACKEND {

/// What a rank knows of where all points lie. Each rank outlines its points with a few hundred boxes, and groups those
/// into eight *parts*. Every rank gets the parts, but only the *neighbours*, whose parts all but touch, get the boxes.
template <class Real>
class TopTree {
 public:
  /// For a single rank, which needs none.
  TopTree() = default;

  /// Collective.
  TopTree(const Runtime& runtime, const LocalTree<Real>& tree, IndexMap ids);

  const TopTreeView<Real>& view() const { return view_; }

  /// The tree index at which each of this rank's boxes starts, and then the number of points.
  const std::vector<i64>& boxStarts() const { return boxStarts_; }

  /// For each node, the label that all the boxes under it have, or -1. Takes this rank's boxes' labels, or
  /// none, which counts as -1 for all and saves the messages. Collective.
  Buffer<i64> commonLabels(const Runtime& runtime, const std::vector<i64>& ofBoxes) const;

 private:
  Buffer<u8> onDevice_;
  std::vector<u8> onHost_;
  std::vector<i64> boxStarts_;
  std::vector<u32> nodeOfBox_;
  std::vector<int> neighbours_;
  TopTreeView<Real> view_{};
};

}  // namespace kith::KITH_BACKEND
