// The subhaloes of each group meet on the rank that owns the group.
#include "domain/subhaloes/hierarchy.hpp"

#include "domain/catalogue/particles.hpp"
#include "domain/exchange/row_lookup.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The subhaloes of the groups that this rank owns.
struct Families {
  const SubhaloHead* heads;
  i64 count;
  i64 firstGroup;

  /// Of the `group`-th group that this rank owns.
  KITH_DEVICE i64 begin(i64 group) const {
    return firstWhere(count, [&](i64 i) { return heads[i].group - firstGroup >= group; });
  }

  KITH_DEVICE i64 rank(i64 subhalo) const { return subhalo - begin(heads[subhalo].group - firstGroup); }
};

/// A subhalo's parent is that of the first later candidate that held its most bound particle and survived. `labels` are
/// that particle's in `wave`. Sets the parents that this wave has, unless they are set.
void adoptInWave(Device& device, Families families, const Buffer<int>& labels, int wave, i64* parentRanks) {
  const int* const label = labels.data();
  const auto keyOf = [=] KITH_DEVICE(i64 i) -> u64 {
    return static_cast<u64>(families.heads[i].group - families.firstGroup) << 32 | static_cast<u32>(label[i]);
  };
  Buffer<u32> parents =
      select(device, families.count, [=] KITH_DEVICE(i64 i) { return families.heads[i].wave == wave; });
  Buffer<u64> keys = gather(device, tabulate<u64>(device, families.count, keyOf).data(), parents);
  sortPairs(device, keys, parents, 64);
  forEach(device, families.count,
          [=, parent = parents.data(), key = keys.data(), count = keys.size()] KITH_DEVICE(i64 i) {
            if (families.heads[i].wave >= wave || parentRanks[i] >= 0) return;
            if (const u32 at = findSorted(key, count, keyOf(i)); at != kNone)
              parentRanks[i] = families.rank(parent[at]);
          });
}

Array asResult(const Runtime& runtime, Memory memory, const Buffer<i64>& values) {
  return tabulateResult<i64>(runtime, memory, values.size(), 1,
                             [at = values.data()] KITH_DEVICE(i64 row, int) { return greater<i64>(at[row], 0); });
}

}  // namespace

void addHierarchy(Catalogue& catalogue, Memory memory, const Members& members, const Ranges& rows,
                  const SubhaloCandidates& candidates, const Buffer<SubhaloHead>& heads, double* positions) {
  const Runtime& runtime = members.runtime;
  Device& device = runtime.device;
  const SubhaloHead* const head = heads.data();
  const Buffer<i64> groups = tabulate<i64>(device, heads.size(), [=] KITH_DEVICE(i64 i) { return head[i].group; });
  const Buffer<i64> mostBound = tabulate<i64>(device, heads.size(), [=] KITH_DEVICE(i64 i) { return head[i].row; });
  const ExchangePlan toGroups(
      runtime, ranksHolding(device, runtime.comm.offsets(members.owned()), groups.data(), groups.size()));
  const Buffer<SubhaloHead> arrived = toGroups.forward(head);
  const Families families{arrived.data(), arrived.size(), catalogue.first_group};

  auto parentRanks = Buffer<i64>::filled(device, families.count, 0xff);
  for (int wave = 1; wave < candidates.waves(); ++wave) {
    const Buffer<int> labels = lookUpRows(runtime, rows.offsets, candidates.labels(wave).data(), mostBound);
    adoptInWave(device, families, toGroups.forward(labels.data()), wave, parentRanks.data());
  }
  const Buffer<i64> ranks = tabulate<i64>(device, families.count, [=] KITH_DEVICE(i64 i) { return families.rank(i); });
  catalogue.subhaloes.groups = asResult(runtime, memory, groups);
  catalogue.subhaloes.ranks = asResult(runtime, memory, toGroups.backward(ranks.data()));
  catalogue.subhaloes.parent_ranks = asResult(runtime, memory, toGroups.backward(parentRanks.data()));

  catalogue.subhalo_counts = tabulateResult<i64>(runtime, memory, members.owned(), 1, [=] KITH_DEVICE(i64 group, int) {
    return families.begin(group + 1) - families.begin(group);
  });
  catalogue.first_subhaloes =
      tabulateResult<i64>(runtime, memory, members.owned(), 1, [=] KITH_DEVICE(i64 group, int) -> i64 {
        const i64 first = families.begin(group);
        return first < families.begin(group + 1) ? families.heads[first].index : -1;
      });
  forEach(device, families.count, [=, rank = ranks.data()] KITH_DEVICE(i64 i) {
    const SubhaloHead& central = families.heads[i];
    for (int axis = 0; axis < 3 && rank[i] == 0; ++axis) {
      positions[(central.group - families.firstGroup) * 3 + axis] = central.position[axis];
    }
  });
}

}  // namespace kith::KITH_BACKEND
