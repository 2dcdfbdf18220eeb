#pragma once

#include "domain/clusters/forest.hpp"
#include "domain/fof/merging.hpp"

namespace kith::KITH_BACKEND {

/// An edge from one of this rank's components to a point of another rank.
struct Crossing {
  Edge edge;
  Link link;  ///< From `a`, which is this rank's.

  KITH_DEVICE bool operator<(const Crossing& other) const { return edge < other.edge; }
};

/// The part of Boruvka's method that crosses ranks.
///
/// A *group* is a tree of the forest of all ranks' points. Its points on one rank are one component, and all its
/// components have the same label, which is the rank and tree index of one of its points. Every call is collective.
template <class Real>
class Crossings {
 public:
  Crossings(const DistributedTree<Real>& tree, Forest<Real>& forest);

  /// Whether all points are in one group.
  bool spansAllPoints() const;

  /// Once the forest has chosen its edges, keeps only the best of each group, which may be a crossing instead.
  void chooseEdges();

  /// Once the forest has taken its edges, joins the groups that those and the chosen crossings connect.
  void joinGroups();

  /// Adds to `edges` this rank's share of all the crossings that were chosen.
  void addTo(EdgeList& edges);

  // The steps of those, which are public only because nvcc allows no kernels in private members.
  Buffer<Crossing> findCrossings() const;
  Buffer<Real> limitsOfPoints() const;
  void exportPoints(const Buffer<TreeIndex>& points, const Reach<Real>& reach, Buffer<Crossing>& found) const;
  Buffer<Crossing> answer(const ExportRound<Real>& round) const;
  void adoptLabels(const std::vector<Component>& linked);

 private:
  int labelBits() const { return 32 + bitWidth(tree_.runtime.comm.size()); }

  const DistributedTree<Real>& tree_;
  Device& device_;
  Forest<Real>& forest_;
  ComponentGraph graph_;
  Buffer<i64> labels_;  ///< At the roots.
  OwnComponents own_;
  Buffer<i64> sharedLabels_;  ///< Of the groups that have points both here and elsewhere, ascending.
  Buffer<TreeIndex> sharedRoots_;
  EdgeList chosen_;
};

}  // namespace kith::KITH_BACKEND
