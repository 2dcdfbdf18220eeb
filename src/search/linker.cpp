#include "src/search/linker.hpp"

#include "src/search/union_find.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Links each leaf's last point to the next leaf's first, if they are friends. Where points are far closer than the
/// link length, this alone makes whole nodes one component, at every level.
template <class Real>
void chainLeaves(Device& device, const TreeView<Real>& tree, Real limit, u32* parent) {
  forEach(device, i64{tree.levels[0].count} - 1,
          [=, points = tree.points, period = tree.space.period] KITH_DEVICE(i64 leaf) {
            const u32 next = (leaf + 1) * kWidth;
            if (distanceSquared(points(next - 1), points(next), period, points.dimensions) <= limit)
              unite(parent, next - 1, next);
          });
}

/// `members` are the roots of the level below, or null for the points themselves.
void findCommonRoots(Device& device, u32* parent, const u32* members, i64 memberCount, u32* roots) {
  forEach(device, divideUp(memberCount, kWidth), [=] KITH_DEVICE(i64 node) {
    u32 common = kNone;
    u32 known = kNone;  // an element of the common set: most members have it as their parent
    for (i64 i = node * kWidth; i < lesser((node + 1) * kWidth, memberCount); ++i) {
      const u32 member = members != nullptr ? members[i] : atomic::load(parent + i);
      if (member == known && member != kNone) continue;
      const u32 root = member != kNone ? findRoot(parent, member) : kNone;
      if (root == kNone || (common != kNone && root != common)) {
        common = kNone;
        break;
      }
      common = root;
      known = member;
    }
    roots[node] = common;
  });
}

}  // namespace

template <class Real>
Linker<Real>::Linker(Device& device, const TreeView<Real>& tree, Real limit)
    : device_(device),
      task_{.tree = tree, .limit = limit, .queries = tree.points},
      parent_(device, roundUp(tree.points.count, kWidth)) {
  i64 nodes = 0;
  for (int level = 0; level < tree.height; ++level) nodes += tree.levels[level].count;
  nodeRoots_ = Buffer<u32>(device, nodes);
  Components& components = task_.components = {.parent = parent_.data()};
  for (i64 level = 0, first = 0; level < tree.height; first += tree.levels[level++].count) {
    components.roots[level] = nodeRoots_.data() + first;
  }

  run(device, LeafLinkTask<Real>{tree, limit, components});
  chainLeaves(device, tree, limit, parent_.data());
  task_.toLevel = 1;
  run(device, task_);
  if (tree.height == 1) return;
  summarise();
  task_.fromLevel = 1;
  task_.toLevel = tree.height;
  run(device, task_);
}

template <class Real>
void Linker<Real>::summarise() {
  const TreeView<Real>& tree = task_.tree;
  u32* const* const roots = task_.components.roots;
  findCommonRoots(device_, parent_.data(), nullptr, tree.points.count, roots[0]);
  for (int level = 1; level < tree.height; ++level) {
    findCommonRoots(device_, parent_.data(), roots[level - 1], tree.levels[level - 1].count, roots[level]);
  }
}

template <class Real>
Buffer<u32> Linker<Real>::linkVisitors(const PointsView<Real>& visitors, const Buffer<u32>& elements) {
  // Visitors take the elements after the places. No place's parent is ever one of them, so they can be used again.
  const u32 own = roundUp(task_.tree.points.count, kWidth);
  const i64 count = visitors.count;
  if (own + count > parent_.size()) {
    Buffer<u32> longer(device_, own + count);
    device_.copy(longer.data(), parent_.data(), own * sizeof(u32));
    parent_ = std::move(longer);
  }
  u32* const parent = task_.components.parent = parent_.data();
  forEach(device_, count, [=] KITH_DEVICE(i64 i) { parent[own + i] = own + i; });
  const auto padded = tabulate<u32>(device_, roundUp(count, kWidth), [=, given = elements.data()] KITH_DEVICE(i64 i) {
    return own + given[lesser(i, count - 1)];
  });

  task_.queries = visitors;
  task_.elements = padded.data();
  task_.fromLevel = task_.tree.height - 1;
  task_.toLevel = task_.tree.height;
  run(device_, task_);
  return tabulate<u32>(device_, count, [=, element = padded.data()] KITH_DEVICE(i64 i) {
    const u32 root = findRoot(parent, element[i]);
    return root < own ? root : kNone;
  });
}

template <class Real>
Buffer<u32> Linker<Real>::roots() {
  return tabulate<u32>(device_, task_.tree.points.count,
                       [parent = parent_.data()] KITH_DEVICE(i64 place) { return findRoot(parent, place); });
}

template class Linker<float>;
template class Linker<double>;

}  // namespace kith::KITH_BACKEND
