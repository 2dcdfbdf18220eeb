#include "src/search/fof/linker.hpp"

#include "src/search/fof/union_find.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Finds the nodes of `level` whose points are all in one component. Two such children in a row are first joined if the
/// last point of one is a friend of the first of the next. In dense regions that alone joins whole nodes.
template <class Real>
void findCommonRoots(Device& device, const LinkTask<Real>& task, int level) {
  const PointsView<Real> points = task.tree.points;
  const u32* const children = level > 0 ? task.components.roots[level - 1] : task.components.parent;
  const i64 childCount = level > 0 ? task.tree.levels[level - 1].count : points.count;
  forEach(device, task.tree.levels[level].count,
          [=, parent = task.components.parent, roots = task.components.roots[level], period = task.tree.space.period,
           limit = task.limit] KITH_DEVICE(i64 node) {
            u32 common = kNone;
            u32 known = kNone;  // a point known to be in the common component, which saves most look-ups
            for (i64 child = node * kWidth; child < lesser((node + 1) * kWidth, childCount); ++child) {
              const u32 member = atomic::load(children + child);
              if (member == known && member != kNone) continue;
              u32 root = member != kNone ? findRoot(parent, member) : kNone;
              if (root != kNone && common != kNone && root != common) {
                const i64 first = child * pointsUnder(level - 1);
                const bool friends =
                    level > 0 && distanceSquared(points(first - 1), points(first), period, points.dimensions) <= limit;
                root = friends ? unite(parent, root, common) : kNone;
              }
              common = root;
              if (root == kNone) break;
              known = member;
            }
            roots[node] = common;
          });
}

}  // namespace

template <class Real>
Linker<Real>::Linker(Device& device, const TreeView<Real>& tree, Real limit, i64 room)
    : device_(device),
      task_{.tree = tree, .limit = limit, .queries = tree.points},
      parent_(device, roundUp(tree.points.count, kWidth) + room) {
  i64 nodes = 0;
  for (int level = 0; level < tree.height; ++level) nodes += tree.levels[level].count;
  nodeRoots_ = Buffer<u32>(device, nodes);
  Components& components = task_.components = {.parent = parent_.data()};
  for (i64 level = 0, first = 0; level < tree.height; first += tree.levels[level++].count) {
    components.roots[level] = nodeRoots_.data() + first;
  }

  linkWithinLeaves(device, LeafLinkTask<Real>{tree, limit, components});
  task_.toLevel = 1;
  linkAcrossLeaves(device, task_);
  if (tree.height == 1) return;
  findNodeRoots();
  task_.fromLevel = 1;
  task_.toLevel = tree.height;
  linkAcrossLeaves(device, task_);
}

template <class Real>
void Linker<Real>::findNodeRoots() {
  for (int level = 0; level < task_.tree.height; ++level) findCommonRoots(device_, task_, level);
}

template <class Real>
Buffer<TreeIndex> Linker<Real>::linkImported(const PointsView<Real>& imported, const Buffer<u32>& joinedTo) {
  // Imported points follow the last leaf. None is ever an owned point's parent, so each call can reuse their indices.
  const u32 own = roundUp(task_.tree.points.count, kWidth);
  const i64 count = imported.count;
  if (own + count > parent_.size()) parent_ = enlarged(device_, parent_, own, own + count);
  u32* const parent = task_.components.parent = parent_.data();
  forEach(device_, count, [=] KITH_DEVICE(i64 i) { parent[own + i] = own + i; });
  const auto padded = tabulate<u32>(device_, roundUp(count, kWidth), [=, given = joinedTo.data()] KITH_DEVICE(i64 i) {
    return own + given[lesser(i, count - 1)];
  });

  task_.queries = imported;
  task_.imported = padded.data();
  task_.fromLevel = task_.tree.height - 1;
  task_.toLevel = task_.tree.height;
  linkAcrossLeaves(device_, task_);
  return tabulate<u32>(device_, count, [=, indices = padded.data()] KITH_DEVICE(i64 i) {
    const u32 root = findRoot(parent, indices[i]);
    return root < own ? root : kNone;
  });
}

template class Linker<float>;
template class Linker<double>;

}  // namespace kith::KITH_BACKEND
