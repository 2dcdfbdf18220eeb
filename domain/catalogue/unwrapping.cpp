// To find the widest gap, an axis is divided into slabs, each of which keeps the span of a group's members in it. That
// shows every gap wider than a slab. Two slabs are enough, except for a group that is wider than half the box.
// Such a *wide* group gets one slab more than it has members, which makes slabs thinner than the mean gap.
#include "domain/catalogue/unwrapping.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace kith::KITH_BACKEND {
namespace {

constexpr i64 kMostSlabs = 1 << 16;

struct Halves {
  Span lower;
  Span upper;

  KITH_HOST_DEVICE void add(const Halves& other) {
    lower.add(other.lower);
    upper.add(other.upper);
  }

  KITH_HOST_DEVICE Halves result() const { return *this; }
};

/// A slab's span as two minima: the `sortableBits` of its least coordinate, and of its least negated one.
struct Slab {
  i64 edges[2];

  KITH_DEVICE void add(double coordinate) {
    for (int side = 0; side < 2; ++side) {
      const i64 key = sortableBits(bitCast<i64>(side == 0 ? coordinate : -coordinate));
      // On the GPU a plain read, from the nearest cache, spares most atomics. A stale value is only ever too high.
      if (KITH_EITHER(true, key < edges[side])) atomic::lower(edges + side, key);
    }
  }

  KITH_DEVICE Span span() const {
    return {bitCast<double>(sortableBits(edges[0])), -bitCast<double>(sortableBits(edges[1]))};
  }
};

/// Of equal gaps, the one across the box's face wins, and then the lowest.
template <class SpanOf>
KITH_DEVICE Cut widestGap(i64 slabs, double period, SpanOf spanOf) {
  Span all;
  Cut inner{0, -1};
  for (i64 slab = 0; slab < slabs; ++slab) {
    const Span span = spanOf(slab);
    if (span.empty()) continue;
    if (!all.empty() && span.low - all.high > inner.gap) inner = {span.low, span.low - all.high};
    all.add(span);
  }
  const Cut outer{all.low, period - (all.high - all.low)};
  return inner.gap > outer.gap ? inner : outer;
}

/// Joins the slabs of each wide group that lies on several ranks. A group's slabs begin at `starts`. Collective.
void shareSlabs(const Members& members, const Buffer<i64>& starts, Buffer<Slab>& slabs) {
  const Runtime& runtime = members.runtime;
  using Shared = std::array<i64, 2>;  // a group, and its number of slabs
  const Shared continued{members.firstSeen, members.continued != 0 ? starts.read(1) : 0};
  std::vector<Shared> shared = runtime.comm.allGather<Shared>({&continued, 1});
  std::erase_if(shared, [](const Shared& group) { return group[1] == 0; });
  shared.erase(std::unique(shared.begin(), shared.end()), shared.end());
  for (const auto& [group, count] : shared) {
    const i64 seenAs = group - members.firstSeen;
    Slab* const mine = seenAs >= 0 && seenAs < members.seen ? slabs.data() + starts.read(seenAs) : nullptr;
    std::vector<i64> least(2 * count, std::numeric_limits<i64>::max());
    if (mine != nullptr) runtime.device.copy(least.data(), mine, count * sizeof(Slab));
    runtime.comm.allReduce(least, comm::Reduction::min);
    if (mine != nullptr) runtime.device.copy(mine, least.data(), count * sizeof(Slab));
  }
}

/// Cuts the groups that are wide on `axis` again. `sizes` are their numbers of members on all ranks. Collective.
void cutWideGroups(const Members& members, const Space<double>& space, int axis, const double* sizes, Cut* cuts) {
  Device& device = members.runtime.device;
  const int axes = space.dimensions;
  const double period = space.period[axis];
  Buffer<i64> starts = tabulate<i64>(device, members.seen + 1, [=, seen = members.seen] KITH_DEVICE(i64 group) {
    const bool wide = group < seen && cuts[group * axes + axis].gap < period / 2;
    return wide ? lesser(static_cast<i64>(sizes[group]) + 1, i64{kMostSlabs}) : 0;
  });
  Buffer<Slab> slabs = tabulate<Slab>(device, scanCounts(device, starts), [] KITH_DEVICE(i64) {
    const auto none = bitCast<i64>(infinity<double>());
    return Slab{{none, none}};
  });
  const i64* const start = starts.data();
  Slab* const slab = slabs.data();
  forEach(device, members.count(), [=, view = members.view(), low = space.frame.low[axis]] KITH_DEVICE(i64 member) {
    const i64* const first = start + view.groups[member];
    const auto count = static_cast<double>(first[1] - first[0]);
    if (count == 0) return;
    const double x = view.position(member, axis);
    slab[*first + static_cast<i64>(lesser((x - low) / period * count, count - 1))].add(x);
  });
  shareSlabs(members, starts, slabs);
  forEach(device, members.seen, [=] KITH_DEVICE(i64 group) {
    const i64 count = start[group + 1] - start[group];
    if (count == 0) return;
    cuts[group * axes + axis] = widestGap(count, period, [&](i64 i) { return slab[start[group] + i].span(); });
  });
}

/// For each group that this rank sees, and each axis, the widest gap that the two halves of the axis show.
Buffer<Cut> cutByHalves(const Members& members, const Space<double>& space) {
  const int axes = space.dimensions;
  const Buffer<Halves> halves =
      foldGroups<Halves>(members, axes, [space, view = members.view()] KITH_DEVICE(i64 member, int axis) {
        const double x = view.position(member, axis);
        return x - space.frame.low[axis] < space.period[axis] / 2 ? Halves{{x, x}, {}} : Halves{{}, {x, x}};
      });
  const Halves* const at = halves.data();
  return tabulate<Cut>(members.runtime.device, halves.size(), [space, axes, at] KITH_DEVICE(i64 i) {
    return widestGap(2, space.period[i % axes], [&](i64 half) { return half == 0 ? at[i].lower : at[i].upper; });
  });
}

}  // namespace

Buffer<Cut> cutGroups(const Members& members, const Space<double>& space) {
  const int axes = space.dimensions;
  Buffer<Cut> cuts = cutByHalves(members, space);
  std::vector<i64> anyWide(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const auto isWide = [axes, axis, half = space.period[axis] / 2, at = cuts.data()]
        KITH_DEVICE(i64 group) -> i64 { return at[group * axes + axis].gap < half ? 1 : 0; };
    anyWide[axis] = reduce(members.runtime.device, members.seen, i64{0}, isWide, Most{});
  }
  members.runtime.comm.allReduce(anyWide, comm::Reduction::max);
  if (std::ranges::count(anyWide, 1) == 0) return cuts;

  const Buffer<double> sizes = foldGroups<GridSum>(members, 1, [] KITH_DEVICE(i64, int) { return 1.0; });
  for (int axis = 0; axis < axes; ++axis) {
    if (anyWide[axis] != 0) cutWideGroups(members, space, axis, sizes.data(), cuts.data());
  }
  return cuts;
}

}  // namespace kith::KITH_BACKEND
