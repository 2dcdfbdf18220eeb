#include "src/tree/refit.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// With more than this share of strays, sorting all points is about as quick.
constexpr i64 kPointsPerStray = 16;

/// The doublings in size that leaves may go through, on average, before searches lose more than a sort costs.
constexpr double kMostGrowth = 0.08;

/// The mean of about log2 of the leaves' sizes.
template <class Real>
double meanLeafSize(Device& device, const TreeView<Real>& tree) {
  const Level<Real> leaves = tree.levels[0];
  const auto logSize = [leaves, axes = tree.space.dimensions] KITH_DEVICE(i64 leaf) -> i64 {
    const Bounds<Real> box = leaves.at(leaf, axes);
    double size = 0;
    forAxes(axes, [&](int axis) { size += box.high[axis] - box.low[axis]; });
    return bitCast<i64>(size) >> 32;  // the exponent, and 20 bits to interpolate
  };
  return static_cast<double>(reduce(device, leaves.count, i64{0}, logSize, Plus{})) / leaves.count / (1 << 20);
}

/// Fills `coordinates` with the new positions in the old order, and returns the strays.
template <class Real>
Buffer<TreeIndex> gatherMoved(Device& device, const LocalTree<Real>& old, PointSource<Real> points, Real* coordinates) {
  const PointsView<Real> before = old.view.points;
  const Level<Real> leaves = old.view.levels[0];
  const int axes = before.dimensions;
  const auto farthest = static_cast<Real>(old.curve.cube.side / 4);  // a leaf can span the whole box
  const i64 last = points.count - 1;
  return selectFlagged(device, tabulate<u8>(device, roundUp(points.count, kWidth), [=] KITH_DEVICE(i64 i) {
                         points.prefetch(before.localIndices[lesser(i + kPrefetchDistance, last)]);
                         const Point<Real> point = points(before.localIndices[i]);
                         storePoint(coordinates, i, point, axes);
                         const Point<Real> was = before(i);
                         const Bounds<Real> box = leaves.at(i / kWidth, axes);
                         Real size = 0;
                         Real step = 0;
                         forAxes(axes, [&](int axis) {
                           size = greater(size, box.high[axis] - box.low[axis]);
                           step = greater(step, magnitude(point[axis] - was[axis]));
                         });
                         return i <= last && step > lesser(size, farthest);
                       }));
}

/// Counts how many of some ascending tree indices are below a given one. A table by leaf keeps the search short.
struct IndicesBelow {
  const TreeIndex* indices;
  const u32* belowLeaf;

  KITH_DEVICE u32 operator()(TreeIndex index) const {
    const u32 first = belowLeaf[index / kWidth];
    const TreeIndex* const inLeaf = indices + first;
    return first + firstWhere(belowLeaf[index / kWidth + 1] - first, [=](i64 i) { return inLeaf[i] >= index; });
  }
};

Buffer<u32> countBelowLeaves(Device& device, const Buffer<TreeIndex>& indices, i64 points) {
  const TreeIndex* const at = indices.data();
  const i64 count = indices.size();
  return tabulate<u32>(device, points / kWidth + 2, [=] KITH_DEVICE(i64 leaf) {
    return firstWhere(count, [=](i64 i) { return at[i] >= leaf * kWidth; });
  });
}

/// Takes the `strays` out of the order of `moved`, whose keys are `keys`, and puts them back where they now belong.
/// Returns false if some belong in a long run of equal keys, where keys cannot tell them their place.
template <class Real>
bool reinsert(Device& device, LocalTree<Real>& tree, PointsView<Real> moved, TreeKeys<Real> keys,
              const Buffer<TreeIndex>& strays) {
  const i64 count = moved.count;
  const int axes = moved.dimensions;
  const Curve curve = keys.curve;
  Buffer<TreeIndex> sorted = copyOf(device, strays.data(), strays.size());
  auto strayKeys = tabulate<u64>(device, strays.size(),
                                 [=, at = strays.data()] KITH_DEVICE(i64 i) { return curve.key(moved(at[i])); });
  sortPairs(device, strayKeys, sorted, curve.bits);
  const u64* const strayKey = strayKeys.data();
  const auto slots = tabulate<TreeIndex>(device, strays.size(), [=] KITH_DEVICE(i64 stray) {
    return firstWhere(count, [&](i64 i) { return keys(i) > strayKey[stray]; });
  });
  const auto inLongRun = [=, slot = slots.data()] KITH_DEVICE(i64 stray) -> u32 {
    return (stray >= kLongRun && strayKey[stray - kLongRun] == strayKey[stray]) ||
           (slot[stray] >= kLongRun && keys(slot[stray] - kLongRun) == strayKey[stray]);
  };
  if (reduce(device, strays.size(), 0U, inLongRun, Most{}) != 0) return false;

  const Buffer<u32> removedBelow = countBelowLeaves(device, strays, count);
  const Buffer<u32> insertedBelow = countBelowLeaves(device, slots, count);
  const IndicesBelow removed{strays.data(), removedBelow.data()};
  const IndicesBelow inserted{slots.data(), insertedBelow.data()};

  const i64 padded = roundUp(count, kWidth);
  tree.points.coordinates = Buffer<Real>(device, padded * axes);
  tree.points.localIndices = Buffer<LocalIndex>(device, padded);
  const auto placedKeys = std::make_shared<Buffer<u64>>(device, count);
  tree.placedKeys = placedKeys;
  Real* const coordinates = tree.points.coordinates.data();
  LocalIndex* const localIndices = tree.points.localIndices.data();
  const auto place = [=, toKeys = placedKeys->data()] KITH_DEVICE(TreeIndex from, TreeIndex to, u64 key) -> void {
    const Point<Real> point = moved(from);
    toKeys[to] = key;
    for (const i64 end = to + 1 == count ? padded : to + 1; to < end; ++to) {
      storePoint(coordinates, to, point, axes);
      localIndices[to] = moved.localIndices[from];
    }
  };
  forEach(device, count, [=, strayCount = strays.size()] KITH_DEVICE(i64 i) {
    const u32 before = removed(i);
    if (before == strayCount || removed.indices[before] != i) place(i, i - before + inserted(i + 1), keys(i));
  });
  forEach(device, strays.size(), [=, from = sorted.data()] KITH_DEVICE(i64 stray) {
    place(from[stray], inserted.indices[stray] - removed(inserted.indices[stray]) + stray, strayKey[stray]);
  });
  return true;
}

}  // namespace

template <class Real>
std::optional<LocalTree<Real>> refitTree(Device& device, const LocalTree<Real>& old, const PointSource<Real>& points) {
  const i64 count = points.count;
  if (count == 0) return std::nullopt;
  LocalTree<Real> tree{.curve = old.curve, .placedKeys = old.placedKeys};
  const int axes = points.space.dimensions;
  Buffer<Real> moved(device, old.points.coordinates.size());
  const Buffer<TreeIndex> strays = gatherMoved(device, old, points, moved.data());
  if (strays.size() > count / kPointsPerStray) return std::nullopt;

  tree.points.count = count;
  tree.points.dimensions = axes;
  if (strays.empty()) {
    tree.points.coordinates = std::move(moved);
    tree.points.localIndices = copyOf(device, old.points.localIndices.data(), old.points.localIndices.size());
    if (!tree.placedKeys) tree.placedKeys = std::make_shared<Buffer<u64>>(tabulate<u64>(device, count, old.keys()));
  } else {
    PointsView<Real> inOldOrder = old.view.points;
    inOldOrder.coordinates = moved.data();
    if (!reinsert(device, tree, inOldOrder, old.keys(), strays)) return std::nullopt;
  }
  boundNodes(device, tree, points.space);
  tree.sortedLeafSize = old.placedKeys ? old.sortedLeafSize : meanLeafSize(device, old.view);
  if (meanLeafSize(device, tree.view) > tree.sortedLeafSize + kMostGrowth) return std::nullopt;
  return tree;
}

KITH_INSTANTIATE(refitTree);

}  // namespace kith::KITH_BACKEND
