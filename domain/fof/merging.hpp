#pragma once

#include "domain/exchange/query_export.hpp"
#include "domain/fof/component_graph.hpp"
#include "domain/fof/groups.hpp"
#include "src/search/fof/linker.hpp"

namespace kith::KITH_BACKEND {

/// This rank's components, by the tree index of their roots.
struct OwnComponents {
  const TreeIndex* roots;
  i64* labels;
  u32 home;

  KITH_DEVICE Component operator[](TreeIndex root) const { return {labels[root], home, root}; }
};

/// For each of this rank's boxes in the top tree, the label that all its points have, or -1. Nothing if few points lie
/// in boxes that have one, since skipping those would save little.
template <class Real>
std::vector<i64> labelBoxes(const DistributedTree<Real>& tree, PointLabels labelOf);

/// The points that are within a link of other ranks.
template <class Real>
struct LinkBoundary {
  Buffer<TreeIndex> points;
  std::optional<ExportRound<Real>> round;  ///< Their export, unless the boundary is *wide* on some rank.
};

/// Needs no links, so it can run while they are found. Collective.
template <class Real>
LinkBoundary<Real> findLinkBoundary(const DistributedTree<Real>& tree, Real limit);

/// Joins the components of all ranks into groups, by exporting the `boundary` points with their components. Lowers the
/// labels of `groups`, and lists its shared components. Collective.
template <class Real>
void mergeAcrossRanks(const DistributedTree<Real>& tree, Real limit, LinkBoundary<Real>& boundary, Linker<Real>& linker,
                      Groups& groups);

}  // namespace kith::KITH_BACKEND
