#include "src/tree/curve_order.hpp"

#include <cmath>

#include "src/device/hashing.hpp"
#include "src/geometry/cell_bounds.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr int kShortKeyBits = 32;

/// For each of some key lengths: pairs of sampled points that it does not tell apart.
struct Collisions {
  static constexpr int kLengths = 5;
  KITH_HOST_DEVICE static int bitsOf(int length) { return 24 + 8 * length; }

  u32 pairs[kLengths]{};

  KITH_HOST_DEVICE Collisions operator+(Collisions other) const {
    for (int length = 0; length < kLengths; ++length) other.pairs[length] += pairs[length];
    return other;
  }
};

/// A hash table of fingerprints, which starts as zeros and must have room to spare.
struct Multiset {
  static constexpr int kMostCopies = 3;

  u32* slots;
  int slotBits;

  /// Returns how many copies of `value` it held before.
  KITH_DEVICE int insert(u64 value) const {
    value *= kHashMultiplier;
    value = (value ^ value >> 32) * kHashMultiplier;
    const u32 fingerprint = value | 1;
    int copies = 0;
    for (u32 at = value >> (64 - slotBits); copies < kMostCopies; at = (at + 1) & lowBits(slotBits)) {
      if (atomic::replace(slots + at, 0U, fingerprint)) break;
      copies += atomic::load(slots + at) == fingerprint ? 1 : 0;
    }
    return copies;
  }
};

/// The points that are still to be sorted, and the run of equal keys that each belongs to.
struct Runs {
  Buffer<TreeIndex> treeIndices;
  Buffer<i64> runs;  ///< Counted from 0, and followed by their number.
  i64 count = 0;
};

/// The runs of sorted `keys` that are longer than a leaf.
template <class Key>
Runs longRuns(Device& device, const Buffer<Key>& sorted) {
  const Key* const keys = sorted.data();
  const i64 count = sorted.size();
  const auto holdsLeaf = [=] KITH_DEVICE(i64 first) -> bool {
    return first >= 0 && first + kWidth < count && keys[first] == keys[first + kWidth];
  };
  // Leaves within a run have loose boxes. That is worth another sort if they are many, or if any run is very long.
  const i64 leaves = count / kWidth;
  const auto cost = [=] KITH_DEVICE(i64 leaf) -> i64 {
    const i64 first = leaf * kWidth;
    if (!holdsLeaf(first)) return 0;
    return first + kLongRun < count && keys[first] == keys[first + kLongRun] ? leaves : 1;
  };
  if (reduce(device, leaves, i64{0}, cost, Plus{}) <= leaves / 128) return {};

  Runs found;
  found.treeIndices = select(device, count, [=] KITH_DEVICE(i64 i) {
    const i64 start = i / kWidth * kWidth;
    if (keys[i] == keys[start]) return holdsLeaf(start) || holdsLeaf(start - kWidth);
    return holdsLeaf(start + kWidth) && keys[i] == keys[start + kWidth];
  });
  const u32* const at = found.treeIndices.data();
  const i64 size = found.treeIndices.size();
  found.runs = tabulate<i64>(device, size + 1,
                             [=] KITH_DEVICE(i64 i) { return i + 1 >= size || keys[at[i]] != keys[at[i + 1]]; });
  found.count = scanCounts(device, found.runs);
  return found;
}

/// Sorts each run along a curve through its own cube, and returns the runs that this leaves.
template <class Real>
Runs refine(Device& device, const PointSource<Real>& points, HilbertCurve hilbert, const Runs& todo, u32* order) {
  const i64 size = todo.treeIndices.size();
  const i64* const runs = todo.runs.data();
  Buffer<u32> members = gather(device, order, todo.treeIndices);
  const u32* const items = members.data();

  Buffer<i64> words = CellBounds::storage(device, todo.count, hilbert.dimensions);
  const CellBounds bounds{words.data(), hilbert.dimensions};
  forEach(device, size, [=] KITH_DEVICE(i64 i) { bounds.include(runs[i], points(items[i])); });
  const auto canSplit = [=] KITH_DEVICE(i64 run) -> u32 { return !bounds.cube(run).isPoint(); };
  if (reduce(device, todo.count, 0U, canSplit, Most{}) == 0) return {};

  auto keys = tabulate<u64>(device, size, [=] KITH_DEVICE(i64 i) {
    const Cube cube = bounds.cube(runs[i]);
    // Coincident points get ascending keys, which keeps their order and ends their run.
    return runs[i] << kShortKeyBits | (cube.isPoint() ? i : hilbert.key(points(items[i]), cube, kShortKeyBits));
  });
  sortPairs(device, keys, members, kShortKeyBits + bitWidth(todo.count - 1));
  device.copyRows(
      {.to = order, .from = members.data(), .count = size, .rowBytes = 4, .toRows = todo.treeIndices.data()});

  Runs left = longRuns(device, keys);
  left.treeIndices = gather(device, todo.treeIndices.data(), left.treeIndices);
  return left;
}

template <class Key, class Real>
Runs sortByKey(Device& device, const PointSource<Real>& points, const Curve& curve, Buffer<u32>& order) {
  Buffer<Key> sorted(device, points.count);
  order = Buffer<u32>(device, points.count);
  forEach(device, points.count, [points, curve, keys = sorted.data(), items = order.data()] KITH_DEVICE(i64 i) {
    keys[i] = curve.key(points(i));
    items[i] = i;
  });
  sortPairs(device, sorted, order, curve.bits);
  return longRuns(device, sorted);
}

}  // namespace

template <class Real>
Curve fitCurve(Device& device, const PointSource<Real>& points, Curve curve) {
  const int most = curve.bits = curve.hilbert.maxBits();
  // A short sort costs less than a sample.
  if (points.count < (device.memory() == Memory::host ? 1 << 17 : 1 << 21)) {
    curve.bits = lesser(most, 45);
    return curve;
  }

  // If a typical point shares its key with m others, a sample of 16 sqrt(n) has 128 m pairs with equal keys.
  const auto sampled = static_cast<i64>(16 * std::sqrt(points.count));
  const i64 stride = points.count / sampled;
  const int slotBits = bitWidth(sampled * Collisions::kLengths) + 1;
  auto slots = Buffer<u32>::filled(device, i64{1} << slotBits, 0);
  constexpr u32 kTolerated = 200;
  const auto collide = [=, seen = Multiset{slots.data(), slotBits}] KITH_DEVICE(i64 i) -> Collisions {
    const u64 key = curve.key(points(sampledItem(i, stride)));
    Collisions found;
    KITH_UNROLL
    for (int length = 0; length < Collisions::kLengths; ++length) {
      const int copies =
          seen.insert((key >> greater(most - Collisions::bitsOf(length), 0)) * Collisions::kLengths + length);
      // Four sampled points with one key suggest a run that would have to be sorted again.
      found.pairs[length] = copies == Multiset::kMostCopies ? kTolerated + 1 : lesser(copies, 1);
    }
    return found;
  };
  const Collisions collisions = reduce(device, sampled, Collisions{}, collide, Plus{});
  for (int length = Collisions::kLengths - 1; length >= 0 && collisions.pairs[length] <= kTolerated; --length) {
    curve.bits = lesser(most, Collisions::bitsOf(length));
  }
  return curve;
}

template <class Real>
Buffer<u32> curveOrder(Device& device, const PointSource<Real>& points, const Curve& curve) {
  Buffer<u32> order;
  Runs runs = curve.bits <= kShortKeyBits ? sortByKey<u32>(device, points, curve, order)
                                          : sortByKey<u64>(device, points, curve, order);
  while (runs.count > 0) runs = refine(device, points, curve.hilbert, runs, order.data());
  return order;
}

KITH_INSTANTIATE(fitCurve);
KITH_INSTANTIATE(curveOrder);

}  // namespace kith::KITH_BACKEND
