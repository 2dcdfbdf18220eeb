#include "src/tree/tree.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Fills a level from the blocks below it. Those have `rows` rows, of which the last `dimensions` are the high sides.
template <class Real>
void boundLevel(Device& device, const Real* below, int rows, const LocalIndex* indices, int dimensions, i64 count,
                Real* boxes, LocalIndex* smallest) {
  const u32 parts = dimensions + 1;  // each axis, and the smallest local index
  forEach(device, roundUp(count, kWidth) * parts, [=] KITH_DEVICE(i64 item) {
    const u32 node = static_cast<u32>(item) / parts;
    const int axis = static_cast<u32>(item) % parts;
    const i64 block = lesser<i64>(node, count - 1);
    if (axis == dimensions) {
      smallest[node] = foldRow(indices + block * kWidth, Least{});
      return;
    }
    const Real* const lows = below + (block * rows + axis) * kWidth;
    const Real low = foldRow(lows, Least{});
    const Real high = foldRow(lows + (rows - dimensions) * kWidth, Most{});
    Real* const box = boxes + blockedAt(node, 2 * dimensions);
    box[axis * kWidth] = low;
    box[(dimensions + axis) * kWidth] = high;
  });
}

struct MergeBounds {
  int dimensions;

  template <class Real>
  KITH_HOST_DEVICE CheckedBounds<Real> operator()(CheckedBounds<Real> a, const CheckedBounds<Real>& b) const {
    forAxes(dimensions, [&](int axis) {
      a.bounds.low[axis] = lesser(a.bounds.low[axis], b.bounds.low[axis]);
      a.bounds.high[axis] = greater(a.bounds.high[axis], b.bounds.high[axis]);
    });
    a.firstNonFinite = lesser(a.firstNonFinite, b.firstNonFinite);
    return a;
  }
};

}  // namespace

template <class Real>
CheckedBounds<Real> findBounds(Device& device, const PointSource<Real>& points) {
  CheckedBounds<Real> empty{.firstNonFinite = kNone};
  for (int axis = 0; axis < kMaxAxes; ++axis) empty.bounds.high[axis] = -(empty.bounds.low[axis] = infinity<Real>());
  const auto ofPoint = [=] KITH_DEVICE(i64 i) -> CheckedBounds<Real> {
    const Point<Real> point = points(i);
    bool finite = true;
    forAxes(points.space.dimensions, [&](int axis) { finite &= isFinite(point[axis]); });
    return {{point, point}, finite ? kNone : static_cast<u32>(i)};
  };
  return reduce(device, points.count, empty, ofPoint, MergeBounds{points.space.dimensions});
}

template <class Real>
PointBlocks<Real> sortIntoBlocks(Device& device, const PointSource<Real>& points, const Curve& curve) {
  const Buffer<u32> order = curveOrder(device, points, fitCurve(device, points, curve));
  return gatherBlocks<Real>(device, points, order.data(), points.count, points.space.dimensions);
}

template <class Real>
void boundNodes(Device& device, LocalTree<Real>& tree, const Space<Real>& space) {
  const int dimensions = space.dimensions;
  TreeView<Real>& view = tree.view = {.space = space, .points = tree.points.view()};
  i64 nodes = 0;
  for (i64 count = tree.points.count; view.height == 0 || count > kWidth;) {
    view.levels[view.height++].count = count = divideUp(count, kWidth);
    nodes += roundUp(count, kWidth);
  }
  // A walk reads the top block before it looks at the count, so even an empty tree has one.
  tree.boxes = nodes > 0 ? Buffer<Real>(device, 2 * dimensions * nodes)
                         : Buffer<Real>::filled(device, 2 * dimensions * kWidth, 0);
  tree.smallest = Buffer<LocalIndex>(device, nodes);

  Level<Real> below{view.points.coordinates, view.points.localIndices};
  for (i64 level = 0, first = 0; level < view.height; below = view.levels[level++]) {
    Real* const boxes = tree.boxes.data() + 2 * dimensions * first;
    LocalIndex* const smallest = tree.smallest.data() + first;
    const u32 count = view.levels[level].count;
    const int rows = level == 0 ? dimensions : 2 * dimensions;
    boundLevel(device, below.boxes, rows, below.smallest, dimensions, count, boxes, smallest);
    view.levels[level] = {boxes, smallest, count};
    first += roundUp(count, kWidth);
  }
}

template <class Real>
LocalTree<Real> buildTree(Device& device, const PointSource<Real>& points, const Curve& curve) {
  LocalTree<Real> tree{.curve = fitCurve(device, points, curve)};
  tree.points = gatherBlocks<Real>(device, points, curveOrder(device, points, tree.curve).data(), points.count,
                                   points.space.dimensions);
  boundNodes(device, tree, points.space);
  return tree;
}

Buffer<TreeIndex> toTreeIndices(Device& device, const LocalIndex* points, i64 count, const TreeIndex* ofAll) {
  return tabulate<TreeIndex>(device, count,
                             [=] KITH_DEVICE(i64 i) { return points[i] != kNoPoint ? ofAll[points[i]] : kNone; });
}

KITH_INSTANTIATE(findBounds);
KITH_INSTANTIATE(sortIntoBlocks);
KITH_INSTANTIATE(boundNodes);
KITH_INSTANTIATE(buildTree);

}  // namespace kith::KITH_BACKEND
