#pragma once

#include "domain/clusters/edges.hpp"
#include "domain/clusters/shortlists.hpp"

namespace kith::KITH_BACKEND {

/// A forest as kernels see it. Arrays go by tree index.
template <class Real>
struct ForestView {
  const LocalIndex* localIndices;
  IndexMap ids;
  const TreeIndex* components;  ///< The root of each point's component, as it was when this round began.
  TreeIndex* parents;           ///< The union-find in which this round's edges join components.
  const Real* floors;           ///< Squared core distances. Null if all are zero.
  Real* squares;                ///< These two and the bounds are as in `EdgeTask`.
  TreeIndex* targets;
  SquareBits<Real>* bounds;
  TreeIndex* chosen;  ///< At a root: the point whose edge the component takes, or `kNone`.

  KITH_DEVICE i64 idOf(TreeIndex point) const { return ids(localIndices[point]); }
  KITH_DEVICE Real floorOf(TreeIndex point) const { return floors != nullptr ? floors[point] : 0; }
  KITH_DEVICE Edge edgeOf(TreeIndex point) const {
    return point != kNone ? Edge::between(idOf(point), idOf(targets[point]), squares[point]) : Edge::none();
  }
};

/// One rank's points during Boruvka's method. In each round every component takes the shortest edge that leaves it, so
/// that their number is at least halved. A round calls `chooseEdges`, `takeEdges` and `regroup`.
template <class Real>
class Forest {
 public:
  /// Each point starts as a component. `floors` are padded like the points, or empty if all are zero.
  Forest(const DistributedTree<Real>& tree, Buffer<Real> floors, Shortlists<Real> shortlists);

  /// Finds each component's shortest edge to another point of this rank.
  void chooseEdges();

  /// Adds the chosen edges to `edges`, each once, and unites their ends.
  void takeEdges(EdgeList& edges);

  /// Makes each set of the union-find a component.
  void regroup();

  /// Of the components, ascending.
  const Buffer<TreeIndex>& roots() const { return roots_; }
  const ForestView<Real>& view() const { return view_; }

  /// The search of `chooseEdges`, which other queries can adapt.
  const EdgeTask<Real>& task() const { return task_; }

 private:
  Device& device_;
  Buffer<Real> floors_;
  Shortlists<Real> shortlists_;
  Buffer<TreeIndex> components_;
  Buffer<TreeIndex> parents_;
  Buffer<TreeIndex> roots_;
  Buffer<Real> squares_;
  Buffer<TreeIndex> targets_;
  Buffer<SquareBits<Real>> bounds_;
  Buffer<TreeIndex> chosen_;
  std::vector<Buffer<Real>> nodeFloors_;
  std::vector<Buffer<u32>> nodeComponents_;
  ForestView<Real> view_;
  EdgeTask<Real> task_;
};

}  // namespace kith::KITH_BACKEND
