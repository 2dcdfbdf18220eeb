#include "src/tree/outline.hpp"

#include <algorithm>

namespace kith::KITH_BACKEND {
namespace {

constexpr i64 kMostCuts = 768;
constexpr i64 kEnoughCuts = 128;
constexpr i64 kFewestPointsPerCut = 128;

/// The points are divided into *windows* of equal count, which are each cut by their own density.
constexpr i64 kMostWindows = 32;
constexpr i64 kShortestWindow = 1024;

// How many bits deeper than a window's own cell, and than the cell of a typical window, the cuts go.
constexpr int kBitsBelowOwn = 3;
constexpr int kBitsBelowTypical = 5;

/// The leading bits that the keys of two points have in common.
template <class Real>
KITH_DEVICE int sharedBits(const TreeKeys<Real>& keys, u64 a, u64 b) {
  return keys.curve.bits - bitWidth(a ^ b);
}

/// The tree indices at which a box starts, or nothing if they are too many. Each step `deeper` about doubles them.
template <class Real>
std::optional<std::vector<TreeIndex>> findCuts(Device& device, TreeKeys<Real> keys, int deeper) {
  const i64 last = keys.points.count - 1;
  const i64 leaves = last / kWidth + 1;
  const i64 leavesPerWindow = divideUp(leaves, std::clamp<i64>(last / kShortestWindow, 2, kMostWindows));
  const i64 windows = divideUp(leaves, leavesPerWindow);
  const auto depths = tabulate<int>(device, windows, [=] KITH_DEVICE(i64 window) {
    const i64 size = leavesPerWindow * kWidth;
    return sharedBits(keys, keys(window * size), keys(lesser((window + 1) * size, last)));
  });
  return collect<TreeIndex>(
      device, leaves, kMostCuts, [=, depthOf = depths.data()] KITH_DEVICE(i64 leaf, Collector<TreeIndex> cuts) {
        int sum = 0;
        for (i64 window = 0; window < windows; ++window) sum += depthOf[window];
        const int own = depthOf[static_cast<u32>(leaf) / static_cast<u32>(leavesPerWindow)];
        const int typical = sum / static_cast<int>(windows);
        const int depth = lesser(greater(own + kBitsBelowOwn, typical + kBitsBelowTypical + deeper), keys.curve.bits);
        const i64 first = leaf * kWidth;
        const i64 end = lesser(first + kWidth, last);
        if (own == keys.curve.bits && leaf % leavesPerWindow == 0) cuts.add(first);  // keys cannot tell these apart

        const u64 lastKey = keys(end);
        u64 key = keys(first);
        for (i64 at = first; sharedBits(keys, key, lastKey) < depth; key = keys(at)) {
          at += 1 + firstWhere(end - at - 1, [&](i64 i) { return sharedBits(keys, key, keys(at + 1 + i)) < depth; });
          cuts.add(at);
        }
      });
}

/// Folds row `row` of the items from `begin` to `end` in an array of blocks with `rows` rows.
template <class T, class Combine>
KITH_DEVICE T foldItems(T value, const T* blocks, int rows, int row, u32 begin, u32 end, Combine combine) {
  for (u32 item = begin; item < end; ++item) value = combine(value, blocks[blockedAt(item, rows) + row * kWidth]);
  return value;
}

/// Calls `visit(level, begin, end)` for a few ranges of nodes that make up a range of points. Level -1 is the points.
template <class Visit>
KITH_DEVICE void forNodesOf(u32 begin, u32 end, int height, Visit visit) {
  for (int level = -1; begin < end; ++level) {
    const u32 firstWhole = roundUp(begin, kWidth);
    const u32 endWhole = end / kWidth * kWidth;
    if (level == height - 1 || firstWhole >= endWhole) return visit(level, begin, end);
    visit(level, begin, firstWhole);
    visit(level, endWhole, end);
    begin = firstWhole / kWidth;
    end = endWhole / kWidth;
  }
}

template <class Real>
std::vector<OutlineBox<Real>> boundRanges(Device& device, const TreeView<Real>& tree, IndexMap ids,
                                          const Buffer<TreeIndex>& cuts) {
  const int axes = tree.space.dimensions;
  const int parts = 2 * axes + 1;  // each side, and the smallest id
  Buffer<OutlineBox<Real>> boxes = Buffer<OutlineBox<Real>>::filled(device, cuts.size() - 1, 0);
  OutlineBox<Real>* const out = boxes.data();
  const TreeIndex* const at = cuts.data();
  forEach(device, boxes.size() * parts, [=] KITH_DEVICE(i64 thread) {
    const i64 box = thread / parts;
    const int part = thread % parts;
    if (part == 2 * axes) {
      LocalIndex smallest = kNoPoint;
      forNodesOf(at[box], at[box + 1], tree.height, [&](int level, u32 begin, u32 end) {
        const LocalIndex* const indices = level < 0 ? tree.points.localIndices : tree.levels[level].smallest;
        smallest = foldItems(smallest, indices, 1, 0, begin, end, Least{});
      });
      out[box].first = at[box];
      out[box].points = at[box + 1] - at[box];
      out[box].smallestId = ids(smallest);
      return;
    }
    const bool isLow = part < axes;
    Real side = isLow ? infinity<Real>() : -infinity<Real>();
    const auto outer = [isLow](Real a, Real b) { return isLow ? lesser(a, b) : greater(a, b); };
    forNodesOf(at[box], at[box + 1], tree.height, [&](int level, u32 begin, u32 end) {
      side = level < 0 ? foldItems(side, tree.points.coordinates, axes, part % axes, begin, end, outer)
                       : foldItems(side, tree.levels[level].boxes, 2 * axes, part, begin, end, outer);
    });
    (isLow ? out[box].bounds.low : out[box].bounds.high)[part % axes] = side;
  });
  return boxes.download();
}

}  // namespace

template <class Real>
std::vector<OutlineBox<Real>> outline(Device& device, const LocalTree<Real>& tree, IndexMap ids) {
  if (tree.points.count == 0) return {};
  int deeper = 0;
  std::optional<std::vector<TreeIndex>> cuts = findCuts(device, tree.keys(), deeper);
  // Windows that span gaps make the cells seem larger than they are.
  if (const i64 enough = lesser(tree.points.count / kFewestPointsPerCut, kEnoughCuts);
      cuts && std::ssize(*cuts) < enough) {
    cuts = findCuts(device, tree.keys(), deeper += bitWidth(2 * enough / (std::ssize(*cuts) + 1)));
  }
  while (!cuts) cuts = findCuts(device, tree.keys(), deeper -= 2);
  cuts->insert(cuts->end(), {0, tree.view.points.count});
  std::ranges::sort(*cuts);
  cuts->erase(std::unique(cuts->begin(), cuts->end()), cuts->end());
  return boundRanges(device, tree.view, ids, Buffer<TreeIndex>(device, *cuts));
}

KITH_INSTANTIATE(outline);

}  // namespace kith::KITH_BACKEND
