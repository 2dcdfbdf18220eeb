// The hot kernels. The algorithms are in knn/, fof/, range/ and spanning/; cpu/ and gpu/ run them on each back end.
#pragma once

#include "src/search/range/pair_task.hpp"
#include "src/search/range/profile_task.hpp"
#include "src/search/range/tally_task.hpp"
#include "src/search/spanning/edge_task.hpp"
#include "src/search/tasks.hpp"
#include "src/tree/tree.hpp"

namespace kith::KITH_BACKEND {

/// How many queries a thread or warp takes at a time. A chunk cannot be interrupted, and one query may take long, so
/// chunks start short and grow only while they are quick.
struct ChunkSizes {
  u32 shortest;
  u32 longest;

  KITH_HOST_DEVICE u32 after(u32 last, bool wasSlow) const { return wasSlow ? shortest : lesser(4 * last, longest); }
};

/// How a search's queries lie, which decides how the GPU goes about it.
enum class QueryLayout {
  own,     ///< Some leaves of the tree's own points. In kNN, each excludes itself or nothing.
  dense,   ///< Along a curve, and about as close together as the points.
  sparse,  ///< Far apart.
};

/// For queries along the curve that are not the tree's own.
inline QueryLayout layoutOf(i64 queries, i64 points) {
  return 8 * queries >= points ? QueryLayout::dense : QueryLayout::sparse;
}

/// `curve` is the tree's, here and below.
template <class Real>
void searchNearest(Device& device, const NearestTask<Real>& task, const Curve& curve, QueryLayout layout);

template <class Real>
void countInRange(Device& device, const CountTask<Real>& task, const Curve& curve, QueryLayout layout);

template <class Real>
void listInRange(Device& device, const ListTask<Real>& task, const Curve& curve, QueryLayout layout);

template <class Real>
void countPairs(Device& device, const PairTask<Real>& task, QueryLayout layout);

template <class Real>
void profileInRange(Device& device, const ProfileTask<Real>& task);

template <class Real>
void linkWithinLeaves(Device& device, const LeafLinkTask<Real>& task);

template <class Real>
void linkAcrossLeaves(Device& device, const LinkTask<Real>& task);

template <class Real>
void tallyInRange(Device& device, const TallyTask<Real>& task);

template <class Real>
void searchEdges(Device& device, const EdgeTask<Real>& task);

}  // namespace kith::KITH_BACKEND
