// The hot kernels. The algorithms are in knn/, fof/ and range/; cpu/ and gpu/ run them on each back end.
#pragma once

#include "src/search/range/pair_task.hpp"
#include "src/search/range/profile_task.hpp"
#include "src/search/range/tally_task.hpp"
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
  own,     ///< Some leaves of the tree's own points, each of which excludes itself or nothing.
  dense,   ///< Along a curve, and about as close together as the points.
  sparse,  ///< Far apart.
};

/// `curve` is the tree's.
template <class Real>
void searchNearest(Device& device, const NearestTask<Real>& task, const Curve& curve, QueryLayout layout);

/// On the GPU only: the general kNN search, with one warp for each query. If the task has retries, `count` points to
/// their number, in device memory.
template <class Real>
void runByTeams(Device& device, const NearestTask<Real>& task, const u32* count);

template <class Real>
void listInRange(Device& device, const ListTask<Real>& task);

template <class Real>
void tallyInRange(Device& device, const TallyTask<Real>& task);

template <class Real>
void countPairs(Device& device, const PairTask<Real>& task);

template <class Real>
void profileInRange(Device& device, const ProfileTask<Real>& task);

template <class Real>
void linkWithinLeaves(Device& device, const LeafLinkTask<Real>& task);

template <class Real>
void linkAcrossLeaves(Device& device, const LinkTask<Real>& task);

}  // namespace kith::KITH_BACKEND
