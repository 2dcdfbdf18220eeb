// SUBFIND visits a group's members one by one. The same branches follow without that sweep: first edges lead each
// member to a peak, the saddles between peaks say when branches merge, and each member then looks up its own branch.
#include "domain/subhaloes/candidates.hpp"

#include <map>

#include "domain/exchange/row_lookup.hpp"

namespace kith::KITH_BACKEND {
namespace {

struct Stretch {
  i64 begin;
  i64 end;

  bool holds(i64 i) const { return i >= begin && i < end; }
};

/// The peaks of the groups that this rank sees, by row, and the saddles that join them.
struct Skeleton {
  std::vector<Visit> peaks;
  std::vector<Saddle> forest;
  std::map<i64, Stretch> sharedPeaks;  ///< By shared group, as is the next. The ranks have them in the same order.
  std::map<i64, Stretch> sharedSaddles;
};

struct Visits {
  const double* densities;
  i64 firstRow;

  KITH_DEVICE Visit operator()(i64 member) const { return {densities[member], firstRow + member}; }
};

/// Follows `edges` to their ends, by doubling. Collective.
Buffer<i64> followToPeaks(const Runtime& runtime, const Ranges& rows, Buffer<i64> edges) {
  for (bool moved = true; moved;) {
    Buffer<i64> next = lookUpRows(runtime, rows.offsets, edges.data(), edges, i64{-1});
    const auto differs = [a = edges.data(), b = next.data()] KITH_DEVICE(i64 i) -> u32 { return a[i] != b[i]; };
    moved = runtime.comm.any(reduce(runtime.device, edges.size(), 0U, differs, Most{}) != 0);
    edges = std::move(next);
  }
  return edges;
}

/// Collective.
Skeleton gatherPeaks(const Members& members, Visits visits, const Buffer<i64>& peakRows) {
  Device& device = members.runtime.device;
  const Buffer<u32> own = select(device, members.count(), [visits, at = peakRows.data()] KITH_DEVICE(i64 member) {
    return at[member] == visits.firstRow + member;
  });
  const Ranges ranges(members, own);
  const std::vector<Visit> found = tabulate<Visit>(device, own.size(), [visits, at = own.data()] KITH_DEVICE(i64 i) {
                                     return visits(at[i]);
                                   }).download();

  const i64 before = ranges.view.before;
  Skeleton skeleton{std::vector<Visit>(before + own.size() + ranges.view.after)};
  std::ranges::copy(found, skeleton.peaks.begin() + before);
  consult<Visit>(
      members,
      [&](i64 group) {
        return std::vector(found.begin() + ranges.begins.read(group), found.begin() + ranges.begins.read(group + 1));
      },
      Concatenate{},
      [&](i64 group, const std::vector<Visit>& all) {
        const i64 begin = group == 0 ? 0 : before + ranges.begins.read(group);
        skeleton.sharedPeaks[group] = {begin, begin + std::ssize(all)};
        std::ranges::copy(all, skeleton.peaks.begin() + begin);
      });
  return skeleton;
}

/// Where each of `rows` is among the `peaks`; `kNone` for a negative one.
Buffer<u32> numberPeaks(Device& device, const Buffer<Visit>& peaks, const Buffer<i64>& rows) {
  return tabulate<u32>(device, rows.size(),
                       [peak = peaks.data(), count = peaks.size(), at = rows.data()] KITH_DEVICE(i64 i) -> u32 {
                         const Visit* const all = peak;
                         const i64 row = at[i];
                         return row < 0 ? kNone : firstWhere(count, [=](i64 which) { return all[which].row >= row; });
                       });
}

/// The first saddle on this rank between each two peaks, in order of visit.
std::vector<Saddle> firstSaddles(Device& device, Visits visits, const Buffer<u32>& firstPeaks,
                                 const Buffer<u32>& secondPeaks, int peakBits) {
  const u32* const first = firstPeaks.data();
  const u32* const second = secondPeaks.data();
  Buffer<u32> saddles =
      select(device, firstPeaks.size(), [=] KITH_DEVICE(i64 i) { return second[i] != kNone && second[i] != first[i]; });
  const i64 count = saddles.size();
  Buffer<u64> keys = tabulate<u64>(device, count, [visits, at = saddles.data()] KITH_DEVICE(i64 i) {
    return ~bitCast<u64>(visits.densities[at[i]]) & ~u64{0} >> 1;
  });
  sortPairs(device, keys, saddles, 63);

  keys = tabulate<u64>(device, count, [=, at = saddles.data()] KITH_DEVICE(i64 i) {
    return u64{lesser(first[at[i]], second[at[i]])} << peakBits | greater(first[at[i]], second[at[i]]);
  });
  const Buffer<u32> byPair = sortedOrder(device, keys, 2 * peakBits);
  Buffer<u32> turns = gather(device, byPair.data(), runStarts(device, keys));
  Buffer<u32> kept = gather(device, saddles.data(), turns);
  sortPairs(device, turns, kept, bitWidth(count));
  const auto saddleOf = [=, at = kept.data()]
      KITH_DEVICE(i64 i) -> Saddle { return {visits(at[i]), {first[at[i]], second[at[i]]}}; };
  return tabulate<Saddle>(device, kept.size(), saddleOf).download();
}

/// Makes one forest of the ranks' forests for each shared group, and puts these last. Collective.
void shareForests(const Members& members, Skeleton& skeleton) {
  const auto renumber = [](std::vector<Saddle>& saddles, i64 shift) {
    for (Saddle& saddle : saddles) {
      for (u32& peak : saddle.peaks) peak += shift;
    }
  };
  std::vector<Saddle>& forest = skeleton.forest;
  std::map<i64, std::vector<Saddle>> parts;
  for (const auto& [group, peaks] : skeleton.sharedPeaks) {
    const auto isShared = [&range = peaks](const Saddle& saddle) { return range.holds(saddle.peaks[0]); };
    std::ranges::copy_if(forest, std::back_inserter(parts[group]), isShared);
    std::erase_if(forest, isShared);
    renumber(parts[group], -peaks.begin);
  }
  consult<Saddle>(
      members, [&](i64 group) { return parts[group]; },
      [&](std::vector<std::vector<Saddle>>& letters) {
        std::vector<Saddle> all;
        for (const std::vector<Saddle>& letter : letters) all.insert(all.end(), letter.begin(), letter.end());
        std::ranges::sort(all, std::less{}, &Saddle::visit);
        std::ranges::fill(letters, spanningForest(std::ssize(skeleton.peaks), all));
      },
      [&](i64 group, std::vector<Saddle> whole) {
        renumber(whole, skeleton.sharedPeaks[group].begin);
        const i64 begin = std::ssize(skeleton.peaks) + std::ssize(forest);
        skeleton.sharedSaddles[group] = {begin, begin + std::ssize(whole)};
        forest.insert(forest.end(), whole.begin(), whole.end());
      });
}

/// Turns each member's peak into the branch that it joins, and counts the members of all ranks that join each.
/// Collective.
std::vector<i64> joinBranches(const Members& members, const Skeleton& skeleton, const std::vector<Branch>& branches,
                              Visits visits, Buffer<u32>& peaks) {
  Device& device = members.runtime.device;
  const Buffer<Branch> tree(device, branches);
  auto counts = Buffer<i64>::filled(device, tree.size(), 0);
  forEach(device, members.count(),
          [visits, at = peaks.data(), all = tree.data(), joined = counts.data()] KITH_DEVICE(i64 i) {
            if (at[i] == kNone) return;
            at[i] = branchAt(all, at[i], visits(i));
            atomic::tally(joined, at[i]);
          });
  std::vector<i64> joined = counts.download();
  for (const std::map<i64, Stretch>* shared : {&skeleton.sharedPeaks, &skeleton.sharedSaddles}) {
    consult<i64>(
        members,
        [&](i64 group) {
          return std::vector(joined.begin() + shared->at(group).begin, joined.begin() + shared->at(group).end);
        },
        AddUp{},
        [&](i64 group, const std::vector<i64>& sums) {
          std::ranges::copy(sums, joined.begin() + shared->at(group).begin);
        });
  }
  return joined;
}

Buffer<int> givenLabels(const Members& members, int wave) {
  return tabulate<int>(members.runtime.device, members.count(), [view = members.view(), wave] KITH_DEVICE(i64 member) {
    return static_cast<int>(greater<i64>(view.word(member, view.layout.candidate + wave), -1));
  });
}

Buffer<int> nestedLabels(Device& device, const Buffer<u32>& innermost, const NestedCandidate* nested, int wave) {
  return tabulate<int>(device, innermost.size(), [=, at = innermost.data()] KITH_DEVICE(i64 member) {
    u32 candidate = at[member];
    while (candidate != kNone && nested[candidate].wave < wave) candidate = nested[candidate].enclosing;
    return candidate != kNone && nested[candidate].wave == wave ? static_cast<int>(nested[candidate].peak) : -1;
  });
}

Buffer<u32> innermostOf(Device& device, const Buffer<u32>& branches, const Buffer<u32>& ofBranch) {
  return tabulate<u32>(device, branches.size(), [at = branches.data(), candidate = ofBranch.data()] KITH_DEVICE(i64 i) {
    return at[i] != kNone ? candidate[at[i]] : kNone;
  });
}

}  // namespace

SubhaloCandidates::SubhaloCandidates(const Members& members, const Ranges& rows, DensityGraph graph, i64 smallest)
    : members_(members) {
  const Runtime& runtime = members.runtime;
  Device& device = runtime.device;
  const Visits visits{graph.densities.data(), rows.view.offset};
  const Buffer<i64> peakRows = followToPeaks(runtime, rows, std::move(graph.firstEdges));
  Skeleton skeleton = gatherPeaks(members, visits, peakRows);
  const Buffer<Visit> peaks(device, skeleton.peaks);
  Buffer<u32> branches = numberPeaks(device, peaks, peakRows);
  const Buffer<u32> secondPeaks =
      numberPeaks(device, peaks, lookUpRows(runtime, rows.offsets, peakRows.data(), graph.secondEdges, i64{-1}));
  skeleton.forest =
      spanningForest(peaks.size(), firstSaddles(device, visits, branches, secondPeaks, bitWidth(peaks.size())));
  shareForests(members, skeleton);

  const std::vector<Branch> tree = growBranches(skeleton.peaks, skeleton.forest);
  Nesting nesting = nestCandidates(tree, joinBranches(members, skeleton, tree, visits, branches), smallest);
  // A candidate's peak is its label, so the ranks that share a group must count its peaks alike.
  for (NestedCandidate& candidate : nesting.candidates) {
    for (const auto& [group, shared] : skeleton.sharedPeaks) {
      if (shared.holds(candidate.peak)) candidate.peak -= shared.begin;
    }
  }
  waves_ = static_cast<int>(runtime.comm.max(nesting.waves)) + 1;
  innermost_ = innermostOf(device, branches, {device, nesting.innermost});
  nested_ = {device, nesting.candidates};
}

Buffer<int> SubhaloCandidates::labels(int wave) const {
  Device& device = members_.runtime.device;
  if (wave + 1 == waves_) return Buffer<int>::filled(device, members_.count(), 0);
  return members_.layout.candidates > 0 ? givenLabels(members_, wave)
                                        : nestedLabels(device, innermost_, nested_.data(), wave);
}

}  // namespace kith::KITH_BACKEND
