// Groups and subhaloes alike are *haloes* here: lists of members in three dimensions, each round a centre.
#pragma once

#include "domain/catalogue/group_masses.hpp"
#include "domain/catalogue/group_rows.hpp"
#include "src/geometry/metric.hpp"

namespace kith::KITH_BACKEND {

struct HaloesView {
  MembersView members;
  GroupMasses masses;     ///< Has one type at least.
  const double* centres;  ///< Three coordinates for each halo that this rank sees.
  Point<double> period;

  KITH_DEVICE i64 haloOf(i64 member) const { return members.groups[member]; }

  /// From the centre to the member's nearest image.
  KITH_DEVICE double offset(i64 member, int axis) const {
    const double direct = members.position(member, axis) - centres[3 * haloOf(member) + axis];
    if (magnitude(direct) <= period[axis] / 2) return direct;
    return direct > 0 ? direct - period[axis] : direct + period[axis];
  }

  KITH_DEVICE double radius(i64 member) const {
    return squareRoot(sumSquares(3, [&](int axis) { return offset(member, axis); }));
  }
};

struct Haloes {
  Device& device() const { return members.runtime.device; }

  const Members& members;
  HaloesView view;
  Memory memory;  ///< Of the results.
};

/// Values for the haloes that this rank sees, a row for each.
struct HaloRows {
  Buffer<double> values;
  int columns = 0;
};

/// Rows that hold `make(halo, column)`.
template <class Make>
HaloRows tabulateRows(const Haloes& haloes, int columns, Make make) {
  return {
      tabulate<double>(haloes.device(), haloes.members.seen * columns,
                       [make, columns] KITH_DEVICE(i64 i) { return make(i / columns, static_cast<int>(i % columns)); }),
      columns};
}

/// The rows of the haloes that this rank owns, times `factor`.
inline Array resultOf(const Haloes& haloes, const HaloRows& rows, double factor = 1) {
  return ownedRows<double>(haloes.members, haloes.memory, rows.columns,
                           [factor, at = rows.values.data(), columns = rows.columns] KITH_DEVICE(i64 halo, int column) {
                             const double value = factor * at[halo * columns + column];
                             return isFinite(value) ? value : notANumber<double>();
                           });
}

/// For each halo that this rank sees, `columns` sums of `part(halo, column)` over the ranks that share it. They are
/// numbers or accumulators. Collective.
template <class T, class Part>
Buffer<T> sumParts(const Haloes& haloes, int columns, Part part) {
  Buffer<T> sums = tabulate<T>(haloes.device(), haloes.members.seen * columns, [part, columns] KITH_DEVICE(i64 i) {
    return part(i / columns, static_cast<int>(i % columns));
  });
  combineRows(haloes.members, sums.data(), columns, AddUp{});
  return sums;
}

}  // namespace kith::KITH_BACKEND
