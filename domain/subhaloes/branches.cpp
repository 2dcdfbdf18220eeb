#include "domain/subhaloes/branches.hpp"

#include <utility>

#include "support/disjoint_sets.hpp"

namespace kith {
namespace {

/// Gives each branch an ancestor at a distance of 2^n - 1, in the pattern of skew binary numbers.
void chooseAncestors(std::vector<Branch>& branches) {
  std::vector<u32> depths(branches.size());
  for (u32 i = branches.size(); i-- > 0;) {
    const u32 parent = branches[i].parent;
    branches[i].ancestor = i;
    if (parent == kNone) continue;
    const u32 once = branches[parent].ancestor;
    const u32 twice = branches[once].ancestor;
    depths[i] = depths[parent] + 1;
    branches[i].ancestor = depths[parent] - depths[once] == depths[once] - depths[twice] ? twice : parent;
  }
}

}  // namespace

std::vector<Saddle> spanningForest(i64 peaks, const std::vector<Saddle>& saddles) {
  DisjointSets<u32> joined(peaks);
  std::vector<Saddle> forest;
  for (const Saddle& saddle : saddles) {
    const u32 first = joined.rootOf(saddle.peaks[0]);
    const u32 second = joined.rootOf(saddle.peaks[1]);
    if (first == second) continue;
    joined.attach(greater(first, second), lesser(first, second));
    forest.push_back(saddle);
  }
  return forest;
}

std::vector<Branch> growBranches(const std::vector<Visit>& peaks, const std::vector<Saddle>& forest) {
  std::vector<Branch> branches;
  branches.reserve(peaks.size() + forest.size());
  for (const Visit& peak : peaks) branches.push_back({peak, kNone});
  DisjointSets<u32> merged(std::ssize(peaks) + std::ssize(forest));
  for (const Saddle& saddle : forest) {
    for (const u32 peak : saddle.peaks) {
      const u32 child = merged.rootOf(peak);
      merged.attach(child, branches[child].parent = branches.size());
    }
    branches.push_back({saddle.visit, kNone});
  }
  chooseAncestors(branches);
  return branches;
}

Nesting nestCandidates(const std::vector<Branch>& branches, std::vector<i64> joined, i64 smallest) {
  struct Growth {
    u32 firstChild = kNone;
    u32 peak = kNone;
    int waves = 0;  ///< That the candidates inside it take.
  };
  Nesting nesting{.innermost = std::vector<u32>(branches.size(), kNone)};
  std::vector<Growth> growth(branches.size());
  std::vector<i64>& lengths = joined;

  // Children come before their parents, so a branch is complete when its turn comes.
  for (u32 branch = 0; branch < branches.size(); ++branch) {
    if (growth[branch].peak == kNone) growth[branch].peak = branch;
    const u32 parent = branches[branch].parent;
    if (parent == kNone) continue;
    const u32 other = std::exchange(growth[parent].firstChild, branch);
    if (other == kNone) continue;

    const bool denser = branches[growth[branch].peak].made < branches[growth[other].peak].made;
    const bool isTrunk = lengths[branch] != lengths[other] ? lengths[branch] > lengths[other] : denser;
    const u32 swallowed = isTrunk ? other : branch;
    if (lengths[swallowed] >= smallest) {
      nesting.innermost[swallowed] = nesting.candidates.size();
      nesting.candidates.push_back({growth[swallowed].peak, growth[swallowed].waves++, kNone});
      nesting.waves = greater(nesting.waves, growth[swallowed].waves);
    }
    lengths[parent] += lengths[branch] + lengths[other];
    growth[parent].peak = growth[denser ? branch : other].peak;
    growth[parent].waves = greater(growth[branch].waves, growth[other].waves);
  }

  for (u32 branch = branches.size(); branch-- > 0;) {
    if (branches[branch].parent == kNone) continue;
    const u32 enclosing = nesting.innermost[branches[branch].parent];
    u32& own = nesting.innermost[branch];
    (own == kNone ? own : nesting.candidates[own].enclosing) = enclosing;
  }
  return nesting;
}

}  // namespace kith
