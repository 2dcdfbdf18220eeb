// How SUBFIND's branches grow and merge as the members of a group are visited by falling density. Only peaks and the
// saddles that join them take part here. They are about a hundredth of the members, so the host does this.
#pragma once

#include <vector>

#include "src/device/portable.hpp"

namespace kith {

/// A member's place in the order of visits. Of two that are equally dense, the first in the member list is denser.
struct Visit {
  double density;
  i64 row;

  KITH_HOST_DEVICE bool operator<(const Visit& other) const {
    return density != other.density ? density > other.density : row < other.row;
  }
};

/// A member whose two edges lead to different peaks.
struct Saddle {
  Visit visit;
  u32 peaks[2];
};

/// Of `saddles`, which are in order of visit within each group, those that join two branches.
std::vector<Saddle> spanningForest(i64 peaks, const std::vector<Saddle>& saddles);

/// A branch, from the visit that makes it until the one that merges it into its parent.
struct Branch {
  Visit made;
  u32 parent;
  u32 ancestor;  ///< Skips ahead, so that a search upward takes logarithmic time.
};

/// The branch that a member joins, found from its peak.
KITH_HOST_DEVICE inline u32 branchAt(const Branch* branches, u32 branch, const Visit& visit) {
  while (branches[branch].parent != kNone && !(visit < branches[branches[branch].parent].made)) {
    const u32 ancestor = branches[branch].ancestor;
    branch = visit < branches[ancestor].made ? branches[branch].parent : ancestor;
  }
  return branch;
}

/// A branch for each peak, and then one for each saddle of a spanning forest.
std::vector<Branch> growBranches(const std::vector<Visit>& peaks, const std::vector<Saddle>& forest);

struct NestedCandidate {
  u32 peak;  ///< Its densest.
  int wave;  ///< One more than that of any candidate inside it.
  u32 enclosing;
};

struct Nesting {
  std::vector<NestedCandidate> candidates;
  std::vector<u32> innermost;  ///< For each branch, the innermost candidate that holds its members, or `kNone`.
  int waves = 0;
};

/// `joined` counts the members that join each branch.
Nesting nestCandidates(const std::vector<Branch>& branches, std::vector<i64> joined, i64 smallest);

}  // namespace kith
