// Whether points should stay on the ranks that gave them. A *cost* is the time of a search on the slowest rank, where 1
// is that of an equal share of the points with no other rank near.
#pragma once

#include "domain/decomposition/top_tree.hpp"

namespace kith::KITH_BACKEND {

/// The box that holds the middle three quarters of the points along each axis, judged by a small sample.
/// If the ranks' middles have a place in common, their points are mixed and not worth a closer look.
template <class Real>
Bounds<double> findMiddle(Device& device, const PointSource<Real>& points);

/// Whether no rank has so many points that this alone would be worth moving them. Rank r's start at `offsets[r]`.
bool isBalanced(const std::vector<i64>& offsets);

/// From the ranks' sizes, and how many other ranks a typical search of a sample of their points reaches. Collective.
template <class Real>
double estimateCost(const Runtime& runtime, const TreeView<Real>& tree, const TopTreeView<Real>& top, i64 total);

/// The cost to expect of moving `total` points to compact, equal shares, and searching them there.
double costOfMoving(i64 total, int ranks, int dimensions);

}  // namespace kith::KITH_BACKEND
