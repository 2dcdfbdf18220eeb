// Each group's mass, and its size and mass by type.
#pragma once

#include "domain/catalogue/members.hpp"
#include "kith/catalogue.hpp"

namespace kith::KITH_BACKEND {

/// The columns of the results by type; 0 if no types were given.
inline int typeColumns(const CatalogueOptions& options) {
  return options.fields.types || (options.attached && options.attached->fields.types) ? options.type_count : 0;
}

/// A row for each group that this rank sees: the mass and then, for each of `types`, the size and the mass.
struct GroupMasses {
  const double* rows;
  int types;

  KITH_HOST_DEVICE int width() const { return 1 + 2 * types; }
  KITH_DEVICE double mass(i64 group) const { return rows[group * width()]; }
  KITH_DEVICE double mass(i64 group, int type) const { return rows[group * width() + 2 + 2 * type]; }
  KITH_DEVICE i64 size(i64 group, int type) const { return static_cast<i64>(rows[group * width() + 1 + 2 * type]); }

  /// What a member counts for in its group's means: its mass or, in a group that has none, 1.
  KITH_DEVICE double weight(const MembersView& members, i64 member) const {
    return members.layout.mass > 0 && mass(members.groups[member]) > 0 ? members.mass(member) : 1;
  }
};

/// The rows of a `GroupMasses`. Collective.
Buffer<double> sumMasses(const Members& members, int types);

}  // namespace kith::KITH_BACKEND
