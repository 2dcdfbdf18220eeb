// Results with a row for each group that this rank owns, from values for the groups that it sees.
#pragma once

#include "domain/catalogue/members.hpp"
#include "domain/catalogue/particles.hpp"

namespace kith::KITH_BACKEND {

/// Holds `make(group, column)`. Unset if there are no columns.
template <class T, class Make>
Array ownedRows(const Members& members, Memory memory, int columns, Make make) {
  if (columns == 0) return {};
  return tabulateResult<T>(members.runtime, memory, members.owned(), columns,
                           [make, first = members.continued]
                           KITH_DEVICE(i64 row, int column) { return make(first + row, column); });
}

/// Columns `first`, `first + step`, ... of rows of `width` values.
template <class T>
Array ownedColumns(const Members& members, Memory memory, const double* rows, int width, int first, int columns,
                   int step = 1) {
  return ownedRows<T>(members, memory, columns, [=] KITH_DEVICE(i64 group, int column) {
    return static_cast<T>(rows[group * width + first + column * step]);
  });
}

}  // namespace kith::KITH_BACKEND
