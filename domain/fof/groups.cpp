#include "domain/fof/groups.hpp"

#include "domain/fof/merging.hpp"
#include "src/search/fof/union_find.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr i64 kCachedValues = 5 << 19;  // 20 MiB

/// Takes each component of a union-find for a whole group.
Groups labelComponents(Device& device, TreeIndex* parents, i64 count, const LocalIndex* localIndices, IndexMap ids) {
  Groups groups;
  groups.labels = tabulate<i64>(device, count, [=] KITH_DEVICE(i64 i) { return ids(localIndices[i]); });
  groups.roots = tabulate<TreeIndex>(device, count, [parents, labels = groups.labels.data()] KITH_DEVICE(i64 i) {
    const TreeIndex root = findRoot(parents, i);
    if (root != i) atomic::lower(labels + root, labels[i]);
    return root;
  });
  return groups;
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
    TreeIndex* const parents =
        linker.emplace(runtime.device, tree.local.view, limit, alone ? 0 : tree.owned() / 16).parents();
    groups = labelComponents(runtime.device, parents, tree.owned(), tree.local.view.points.localIndices, tree.ids());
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
  const TreeIndex* const roots = groups.roots.data();
  const i64* const values = atRoot.data();
  // The local index of each point that gets another value. It is all that the pass for a window reads of the rest.
  const auto unusual = tabulate<u32>(device, roundUp(count, 4), [=] KITH_DEVICE(i64 i) -> u32 {
    if (i >= count) return kNone;
    const LocalIndex index = localIndices[i];
    return values[roots[i]] != (own ? firstId + index : -1) ? index : kNone;
  });
  const auto* const quads = reinterpret_cast<const Quad<u32>*>(unusual.data());
  for (i64 first = 0; first < count; first += window) {
    const u32 size = lesser(window, count - first);
    forEach(device, size, [=] KITH_DEVICE(i64 i) { byLocalIndex[first + i] = own ? firstId + first + i : -1; });
    forEach(device, unusual.size() / 4, [=] KITH_DEVICE(i64 quad) {
      const Quad<u32> indices = quads[quad];
      const auto isInWindow = [&](int i) { return indices.at[i] - static_cast<u32>(first) < size; };
      i64 found[4];
      KITH_UNROLL
      for (int i = 0; i < 4; ++i) found[i] = isInWindow(i) ? values[roots[4 * quad + i]] : 0;
      KITH_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (isInWindow(i)) byLocalIndex[indices.at[i]] = found[i];
      }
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
