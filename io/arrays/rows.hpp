#pragma once

#include <algorithm>
#include <cstdint>

#include "comm/communicator.hpp"

namespace kith::io {

/// A range of consecutive rows.
struct Rows {
  std::int64_t first = 0;
  std::int64_t count = 0;

  std::int64_t end() const { return first + count; }

  /// The rows that are also in `other`.
  Rows overlap(Rows other) const {
    const std::int64_t start = std::max(first, other.first);
    return {start, std::max<std::int64_t>(std::min(end(), other.end()) - start, 0)};
  }
};

/// The rows of part number `part` when `total` of them are divided evenly into `parts`, in order.
inline Rows shareOf(std::int64_t total, int part, int parts) {
  const std::int64_t each = total / parts;
  const std::int64_t spare = total % parts;
  return {each * part + std::min<std::int64_t>(part, spare), each + (part < spare ? 1 : 0)};
}

/// The rows that this rank gets when they are divided so among the ranks.
inline Rows shareOf(std::int64_t total, const comm::Communicator& comm) {
  return shareOf(total, comm.rank(), comm.size());
}

/// The rank whose share holds a row.
inline int ownerOf(std::int64_t row, std::int64_t total, const comm::Communicator& comm) {
  const std::int64_t each = total / comm.size();
  const std::int64_t spare = total % comm.size();
  return static_cast<int>(row < spare * (each + 1) ? row / (each + 1) : (row - spare) / each);
}

}  // namespace kith::io
