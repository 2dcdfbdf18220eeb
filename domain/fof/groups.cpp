#include "domain/fof/groups.hpp"

#include "domain/fof/merging.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr i64 kCachedValues = 5 << 19;  // 20 MiB

Buffer<i64> smallestIds(Device& device, const Buffer<TreeIndex>& roots, const LocalIndex* localIndices, IndexMap ids) {
  auto labels = tabulate<i64>(device, roots.size(), [=] KITH_DEVICE(i64 i) { return ids(localIndices[i]); });
  forEach(device, roots.size(), [root = roots.data(), at = labels.data()] KITH_DEVICE(i64 i) {
    if (root[i] != i) atomic::lower(at + root[i], at[i]);
  });
  return labels;
}

}  // namespace

template <class Real>
Groups findGroups(const DistributedTree<Real>& tree, double linkLength) {
  const Runtime& runtime = tree.runtime;
  const Phase searching(runtime, "search");
  runtime.reportProgress("link", 0, 1);
  const Real limit = limitOf<Real>(linkLength);
  const bool alone = runtime.comm.size() == 1;
  std::optional<Linker<Real>> linker;
  Groups groups;
  const auto link = [&] {
    groups.roots = linker.emplace(runtime.device, tree.local.view, limit, alone ? 0 : tree.owned() / 16).roots();
    groups.labels = smallestIds(runtime.device, groups.roots, tree.local.view.points.localIndices, tree.ids());
  };
  if (alone) {
    link();
  } else {
    LinkBoundary<Real> boundary;
    runtime.device.overlap(link, [&] { boundary = findLinkBoundary(tree, limit); });
    const Phase exchanging(runtime, "halo");
    mergeAcrossRanks(tree, limit, boundary, linker.value(), groups);
  }
  runtime.reportProgress("link", 1, 1);
  return groups;
}

void spreadFromRoots(Device& device, i64* byLocalIndex, const Groups& groups, const LocalIndex* localIndices,
                     const Buffer<i64>& atRoot, Usually usually, i64 firstId) {
  // Scattering is several times slower than writing in order. So the usual value is written in order, and the others
  // are scattered over it. A GPU does this for one window of the output at a time, so that the window stays in cache.
  const i64 count = groups.roots.size();
  const i64 window = device.memory() == Memory::device && count <= 8 * kCachedValues ? kCachedValues : count;
  const bool own = usually == Usually::ownIndex;
  for (i64 first = 0; first < count; first += window) {
    forEach(device, lesser(window, count - first),
            [=] KITH_DEVICE(i64 i) { byLocalIndex[first + i] = own ? firstId + first + i : -1; });
    forEach(device, count, [=, roots = groups.roots.data(), values = atRoot.data()] KITH_DEVICE(i64 i) {
      const i64 index = localIndices[i];
      if (index < first || index >= first + window) return;
      const i64 value = values[roots[i]];
      if (value != (own ? firstId + index : -1)) byLocalIndex[index] = value;
    });
  }
}

template <class Real>
void deliverFromRoots(const DistributedTree<Real>& tree, const Array& result, const Groups& groups,
                      const Buffer<i64>& atRoot, Usually usually) {
  Device& device = tree.runtime.device;
  const bool inPlace = tree.migration().isIdentity() && result.memory() == device.memory();
  Buffer<i64> byLocalIndex(device, inPlace ? 0 : tree.owned());
  i64* const out = inPlace ? static_cast<i64*>(result.data()) : byLocalIndex.data();
  spreadFromRoots(device, out, groups, tree.local.view.points.localIndices, atRoot, usually, tree.ids().first);
  if (!inPlace) tree.deliver(result, out);
}

template <class Real>
Array labelGroups(const DistributedTree<Real>& tree, const FofOptions& options, const Array& into) {
  const Runtime& runtime = tree.runtime;
  Array result = makeResult(runtime, into, tree.facts.given, 1, Scalar::int64, tree.memory, "labels");
  const Groups groups = findGroups(tree, options.link_length);

  const Phase returning(runtime, "return");
  deliverFromRoots(tree, result, groups, groups.labels, Usually::ownIndex);
  return result;
}

KITH_INSTANTIATE(findGroups);
KITH_INSTANTIATE(deliverFromRoots);
KITH_INSTANTIATE(labelGroups);

}  // namespace kith::KITH_BACKEND
