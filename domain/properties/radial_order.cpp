#include "domain/properties/radial_order.hpp"

#include "src/geometry/fixed_point.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Makes the records of a `RadialView`.
struct RadialSource {
  static constexpr int kShift = RadialView::kTypeBits;

  HaloesView haloes;
  i64 firstHalo;

  KITH_DEVICE u64 key(i64 member, int word) const {
    const auto radius = bitCast<u64>(haloes.radius(member));
    if (word == 1) return radius << kShift | haloes.members.type(member);
    return (firstHalo + haloes.haloOf(member)) << kShift | radius >> (64 - kShift);
  }

  KITH_DEVICE void write(i64 member, u64* row) const {
    row[0] = key(member, 0);
    row[1] = key(member, 1);
    if (haloes.members.layout.mass > 0) row[2] = bitCast<u64>(haloes.members.mass(member));
  }
};

/// Moves the ends of the ranks' consecutive blocks, so that they start at `offsets`. Collective.
void resizeBlocks(const Runtime& runtime, Records& records, const std::vector<i64>& offsets) {
  const i64 count = records.count();
  const i64 first = runtime.comm.offsets(count)[runtime.comm.rank()];
  Buffer<u32> destinations =
      ranksHolding(runtime.device, offsets, sequenceFrom(runtime.device, first, count).data(), count);
  records.words = ExchangePlan(runtime, std::move(destinations)).forward(records.words.data(), records.width);
}

/// A halo of n members has about n 2^30 units, and at most 2^60. So those of a rank's members sum to less than 2^63.
KITH_DEVICE FixedPoint unitOf(const MassCurveView& curve, i64 halo) {
  constexpr int kBits = 30;
  i64 size = 0;
  for (int type = 0; type < curve.masses.types; ++type) {
    if (curve.type == kAllTypes || curve.type == type) size += curve.masses.size(halo, type);
  }
  return FixedPoint::holding(curve.totalMass(halo), kBits + lesser(bitWidth(size), int{kBits}));
}

/// Tells `curve` how many units the other ranks have of this rank's haloes. Collective.
void joinBlocks(const Members& members, const RadialOrder& order, MassCurve& curve) {
  const auto unitsHere = [&](i64 halo) {
    const Buffer<i64>& begins = order.ranges.begins;
    return std::vector{curve.running.read(begins.read(halo + 1)) - curve.running.read(begins.read(halo))};
  };
  const auto beforeAndAfter = [](std::vector<std::vector<i64>>& letters) {
    i64 before = 0;
    i64 after = 0;
    for (const std::vector<i64>& letter : letters) after += letter[0];
    for (std::vector<i64>& letter : letters) {
      const i64 own = letter[0];
      after -= own;
      letter = {before, after};
      before += own;
    }
  };
  consult<i64>(members, unitsHere, beforeAndAfter, [&](i64 halo, const std::vector<i64>& reply) {
    if (halo == 0) curve.view.unitsBefore = reply[0];
    if (halo + 1 == members.seen) curve.view.unitsAfter = reply[1];
  });
}

}  // namespace

RadialOrder sortByRadius(const Haloes& haloes) {
  const Members& members = haloes.members;
  const Runtime& runtime = members.runtime;
  Ranges ranges(members);
  const Records::KeyBits bits{bitWidth(members.total) + RadialView::kTypeBits, 64, 0};
  Records records = sortLocally(runtime.device, sequence(runtime.device, members.count()),
                                RadialSource{haloes.view, members.firstSeen}, members.layout.mass > 0 ? 3 : 2, bits);
  if (runtime.comm.any(members.continued != 0)) {
    records = mergeOverRanks(runtime, std::move(records), bits);
    resizeBlocks(runtime, records, ranges.offsets);
  }
  return {std::move(records), std::move(ranges)};
}

MassCurve accumulateMass(const Haloes& haloes, const RadialOrder& order, int type) {
  const Members& members = haloes.members;
  MassCurve curve{{}, {order.view(), haloes.view.masses, type}};
  const Buffer<FixedPoint> units = tabulate<FixedPoint>(
      haloes.device(), members.seen, [view = curve.view] KITH_DEVICE(i64 halo) { return unitOf(view, halo); });
  curve.running = tabulate<i64>(haloes.device(), members.count() + 1,
                                [type, sorted = order.view(), unit = units.data(), groups = members.groups.data(),
                                 count = members.count()] KITH_DEVICE(i64 member) -> i64 {
                                  if (member == count || (type != kAllTypes && sorted.type(member) != type)) return 0;
                                  return static_cast<i64>(unit[groups[member]].count(sorted.mass(member)));
                                });
  scanCounts(haloes.device(), curve.running);
  curve.view.running = curve.running.data();
  joinBlocks(members, order, curve);
  return curve;
}

}  // namespace kith::KITH_BACKEND
