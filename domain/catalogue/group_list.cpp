#include "domain/catalogue/group_list.hpp"

#include "domain/exchange/keys.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// A thread counts this many neighbouring items, and adds once for each run of one group among them.
constexpr i64 kItemsAtOnce = 64;

/// Some or all of a group's members.
struct Tally {
  i64 label;
  i64 size;
  i64 counted;     ///< Toward the minimum.
  i64 smallestId;  ///< As `signedOrder` gives it.
};

/// A signed number that sorts as the unsigned `id` does.
KITH_DEVICE i64 signedOrder(u64 id) { return static_cast<i64>(id ^ u64{1} << 63); }

/// The size of each local component, at its root.
Buffer<u32> componentSizes(Device& device, const Buffer<u32>& components) {
  auto sizes = Buffer<u32>::filled(device, components.size(), 0);
  forEach(device, divideUp(components.size(), kItemsAtOnce),
          [roots = components.data(), count = components.size(), out = sizes.data()] KITH_DEVICE(i64 tile) {
            const i64 end = lesser((tile + 1) * kItemsAtOnce, count);
            for (i64 start = tile * kItemsAtOnce, i = start + 1; start < end; ++i) {
              if (i < end && roots[i] == roots[start]) continue;
              atomic::add(out + roots[start], static_cast<u32>(i - start));
              start = i;
            }
          });
  return sizes;
}

Buffer<Tally> tallyComponents(Device& device, const Candidates& candidates, const Buffer<u32>& sizes,
                              const Buffer<u32>& roots) {
  const bool hasIds = candidates.linking.ids.width > 0;
  Buffer<i64> smallest;
  if (hasIds) {
    smallest = tabulate<i64>(device, sizes.size(), [] KITH_DEVICE(i64) { return signedOrder(~u64{0}); });
    forEach(device, sizes.size(),
            [rootOf = candidates.groups.roots.data(), indices = candidates.localIndices, ids = candidates.linking.ids,
             out = smallest.data()]
            KITH_DEVICE(i64 i) { atomic::lower(out + rootOf[i], signedOrder(ids.natural(indices[i]))); });
  }
  return tabulate<Tally>(
      device, roots.size(),
      [hasIds, at = roots.data(), labels = candidates.groups.labels.data(), size = sizes.data(), ids = smallest.data()]
      KITH_DEVICE(i64 i) {
        const u32 root = at[i];
        return Tally{labels[root], size[root], size[root], hasIds ? ids[root] : signedOrder(labels[root])};
      });
}

/// One tally for each label, and for each of the parts, which of those it was added to.
struct Combined {
  Buffer<Tally> tallies;
  Buffer<u32> addedTo;
};

Combined combine(Device& device, const Buffer<Tally>& parts, int labelBits) {
  const Tally* const part = parts.data();
  Buffer<u64> labels = tabulate<u64>(device, parts.size(), [part] KITH_DEVICE(i64 i) { return part[i].label; });
  const Buffer<u32> order = sortedOrder(device, labels, labelBits);
  const Buffer<u32> runs = runStarts(device, labels);
  const i64* const label = asSigned(labels.data());
  const u32* const starts = runs.data();
  const auto blank = [label, starts]
      KITH_DEVICE(i64 run) { return Tally{label[starts[run]], 0, 0, signedOrder(~u64{0})}; };
  Combined combined{tabulate<Tally>(device, runs.size(), blank), {device, parts.size()}};
  forEach(device, divideUp(parts.size(), kItemsAtOnce),
          [part, label, starts, runCount = runs.size(), count = parts.size(), at = order.data(),
           out = combined.tallies.data(), addedTo = combined.addedTo.data()] KITH_DEVICE(i64 tile) {
            const i64 begin = tile * kItemsAtOnce;
            const i64 end = lesser(begin + kItemsAtOnce, count);
            i64 run = firstWhere(runCount, [&](i64 later) { return starts[later] > begin; }) - 1;
            for (i64 i = begin; i < end; ++run) {
              Tally sum{label[i], 0, 0, signedOrder(~u64{0})};
              for (; i < end && label[i] == sum.label; ++i) {
                const Tally& one = part[at[i]];
                sum = {sum.label, sum.size + one.size, sum.counted + one.counted,
                       lesser(sum.smallestId, one.smallestId)};
                addedTo[at[i]] = run;
              }
              atomic::add(&out[run].size, sum.size);
              atomic::add(&out[run].counted, sum.counted);
              atomic::lower(&out[run].smallestId, sum.smallestId);
            }
          });
  return combined;
}

constexpr int kListingWords = sizeof(Listing) / sizeof(u64);

struct Listings {
  const Tally* tallies;
  i64 candidates;
  u32 rank;

  KITH_DEVICE u64 key(i64 item, int word) const {
    const Tally& tally = tallies[item];
    return word == 0 ? candidates - tally.size : word == 1 ? signedOrder(tally.smallestId) : tally.label;
  }

  KITH_DEVICE void write(i64 item, u64* row) const {
    for (int word = 0; word < Records::kKeyWords; ++word) row[word] = key(item, word);
    row[Records::kKeyWords] = static_cast<u64>(item) << 32 | rank;
  }
};

/// `count` group indices that are all -1, except that item `items[i]` has `groups[i]`.
Buffer<i64> groupsAt(Device& device, i64 count, const Buffer<u32>& items, const i64* groups) {
  auto all = Buffer<i64>::filled(device, count, 0xff);
  device.copyRows({all.data(), groups, items.size(), sizeof(i64), items.data()});
  return all;
}

/// Lists the whole groups that are large enough, and returns each one's index in the catalogue, or -1.
Buffer<i64> listGroups(const Runtime& runtime, const Buffer<Tally>& whole, const Candidates& candidates, i64 least,
                       GroupList& list) {
  Device& device = runtime.device;
  const Tally* const tallies = whole.data();
  const Records::KeyBits bits{bitWidth(candidates.total), candidates.idBits,
                              candidates.idsMayRepeat ? candidates.labelBits : 0};
  Buffer<u32> large = select(device, whole.size(), [=] KITH_DEVICE(i64 i) { return tallies[i].counted >= least; });
  const Listings source{tallies, candidates.total, static_cast<u32>(runtime.comm.rank())};
  const Records sorted =
      mergeOverRanks(runtime, sortLocally(device, std::move(large), source, kListingWords, bits), bits);
  const std::vector<i64> offsets = runtime.comm.offsets(sorted.count());
  list.first = offsets[runtime.comm.rank()];
  list.total = offsets.back();
  list.listings = copyOf(device, reinterpret_cast<const Listing*>(sorted.words.data()), sorted.count());

  const Listing* const at = list.listings.data();
  const ExchangePlan toCounters(runtime,
                                tabulate<u32>(device, sorted.count(), [at] KITH_DEVICE(i64 i) { return at[i].rank; }));
  const Buffer<u32> items =
      toCounters.forward(tabulate<u32>(device, sorted.count(), [at] KITH_DEVICE(i64 i) { return at[i].tally; }).data());
  const Buffer<i64> groups = toCounters.forward(sequenceFrom(device, list.first, sorted.count()).data());
  return groupsAt(device, whole.size(), items, groups.data());
}

/// As `listGroups`, for parts of groups. The parts with one label are first summed on one rank.
Buffer<i64> listParts(const Runtime& runtime, const Buffer<Tally>& parts, const Candidates& candidates, i64 least,
                      GroupList& list) {
  Device& device = runtime.device;
  const Combined here = combine(device, parts, candidates.labelBits);
  if (runtime.comm.size() == 1) {
    return gather(device, listGroups(runtime, here.tallies, candidates, least, list).data(), here.addedTo);
  }
  const Buffer<i64> labels =
      tabulate<i64>(device, here.tallies.size(), [at = here.tallies.data()] KITH_DEVICE(i64 i) { return at[i].label; });
  const ExchangePlan plan(runtime, ranksByHash(runtime, labels.data(), labels.size()));
  const Combined summed = combine(device, plan.forward(here.tallies.data()), candidates.labelBits);
  const Buffer<i64> groups = listGroups(runtime, summed.tallies, candidates, least, list);
  return gather(device, plan.backward(gather(device, groups.data(), summed.addedTo).data()).data(), here.addedTo);
}

}  // namespace

GroupList makeGroupList(const Runtime& runtime, const Candidates& candidates, const CatalogueOptions& options) {
  Device& device = runtime.device;
  const Buffer<u32> sizes = componentSizes(device, candidates.groups.roots);
  const i64 least = options.min_members;
  // Most components are too small to list, and are dropped here unless more members may yet be added to them.
  // So is DBSCAN's noise, which has no label.
  const bool attachedCount = options.attached && options.attach_rule == AttachRule::gadget;
  const Buffer<TreeIndex>& shared = candidates.groups.shared;
  auto kept = tabulate<u8>(device, roundUp(sizes.size(), 8),
                           [fewest = attachedCount ? 1 : least, size = sizes.data(), count = sizes.size(),
                            label = candidates.groups.labels.data()]
                           KITH_DEVICE(i64 i) { return i < count && size[i] >= fewest && label[i] >= 0; });
  forEach(device, shared.size(), [at = shared.data(), out = kept.data()] KITH_DEVICE(i64 i) { out[at[i]] = 1; });
  const Buffer<u32> roots = selectFlagged(device, kept);
  Buffer<Tally> parts = tallyComponents(device, candidates, sizes, roots);

  const i64* const labels = candidates.attachedLabels.data();
  Buffer<u32> near;
  if (options.attached) {
    near = select(device, candidates.attachedLabels.size(), [labels] KITH_DEVICE(i64 i) { return labels[i] >= 0; });
    const auto tally = [labels, attachedCount, at = near.data(), attached = candidates.attached]
        KITH_DEVICE(i64 i) { return Tally{labels[at[i]], 1, attachedCount ? 1 : 0, signedOrder(attached.id(at[i]))}; };
    parts = concatenate(device, parts, tabulate<Tally>(device, near.size(), tally));
  }

  GroupList list;
  const Buffer<i64> groups = runtime.comm.size() == 1 && !options.attached
                                 ? listGroups(runtime, parts, candidates, least, list)
                                 : listParts(runtime, parts, candidates, least, list);
  list.groupAtRoot = groupsAt(device, sizes.size(), roots, groups.data());
  list.groupOfAttached = groupsAt(device, candidates.attachedLabels.size(), near, groups.data() + roots.size());
  return list;
}

}  // namespace kith::KITH_BACKEND
