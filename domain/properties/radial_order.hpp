// Each halo's members in order of their distance from its centre, and the mass up to each.
//
// Every rank has as many members of each halo as it has in the member list. So one index serves both lists, and what
// folds the one folds the other.
#pragma once

#include "domain/properties/haloes.hpp"

namespace kith::KITH_BACKEND {

/// A record's first two words are one number of 128 bits: the halo, the radius and the type. Any mass follows them.
struct RadialView {
  static constexpr int kTypeBits = 4;

  const u64* words;
  int width;
  RangesView ranges;

  KITH_DEVICE i64 begin(i64 halo) const { return ranges.begins[halo]; }
  KITH_DEVICE i64 end(i64 halo) const { return ranges.begins[halo + 1]; }

  /// How many members of `halo`, on any rank, come before `member`.
  KITH_DEVICE i64 placeOf(i64 halo, i64 member) const { return ranges.earlier(halo) + member - begin(halo); }

  KITH_DEVICE int type(i64 member) const { return words[member * width + 1] & ((1U << kTypeBits) - 1); }
  KITH_DEVICE double mass(i64 member) const { return width > 2 ? bitCast<double>(words[member * width + 2]) : 1; }

  KITH_DEVICE double radius(i64 member) const {
    return bitCast<double>(words[member * width] << (64 - kTypeBits) | words[member * width + 1] >> kTypeBits);
  }

  /// The first of this rank's members of `halo` for which `isPast(member)` holds, or else their end.
  template <class IsPast>
  KITH_DEVICE i64 find(i64 halo, IsPast isPast) const {
    return begin(halo) + firstWhere(ranges.sizeHere(halo), [&](i64 i) { return isPast(begin(halo) + i); });
  }
};

struct RadialOrder {
  RadialView view() const { return {records.words.data(), records.width, ranges.view}; }

  Records records;
  Ranges ranges;
};

/// Collective.
RadialOrder sortByRadius(const Haloes& haloes);

inline constexpr int kAllTypes = -1;

/// The running mass of the members of one type, or of all. It is counted in *units*, of about 2^-30 of their mean mass
/// in the halo. Those are integers, so no sum depends on how a halo is divided among the ranks.
struct MassCurveView {
  RadialView order;
  GroupMasses masses;
  int type;
  const i64* running;  ///< The units of this rank's members before each, and then of all.
  i64 unitsBefore;     ///< Of the first halo, on earlier ranks.
  i64 unitsAfter;      ///< Of the last halo, on later ranks.

  KITH_DEVICE double totalMass(i64 halo) const {
    return type == kAllTypes ? masses.mass(halo) : masses.mass(halo, type);
  }

  /// Of this rank's members of `halo` before `end`.
  KITH_DEVICE i64 unitsHere(i64 halo, i64 end) const { return running[end] - running[order.begin(halo)]; }

  /// Of all ranks' members of `halo`, up to and with `member`.
  KITH_DEVICE i64 unitsUpTo(i64 halo, i64 member) const {
    return unitsHere(halo, member + 1) + (halo == 0 ? unitsBefore : 0);
  }

  KITH_DEVICE i64 totalUnits(i64 halo) const {
    return unitsUpTo(halo, order.end(halo) - 1) + (halo + 1 == order.ranges.seen ? unitsAfter : 0);
  }

  /// All of a halo's units give exactly its mass.
  KITH_DEVICE double massOf(i64 halo, i64 units) const {
    return units > 0 ? totalMass(halo) * (static_cast<double>(units) / static_cast<double>(totalUnits(halo))) : 0;
  }
};

struct MassCurve {
  Buffer<i64> running;
  MassCurveView view;
};

/// Collective.
MassCurve accumulateMass(const Haloes& haloes, const RadialOrder& order, int type);

}  // namespace kith::KITH_BACKEND
