// Moving the rows of host arrays between ranks. A *list* holds the rows of rank 0, then those of rank 1, and so on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "io/arrays/rows.hpp"
#include "kith/arrays.hpp"

namespace kith::io {

/// Lays one or more lists end to end, and gives each rank its `shareOf` the rows. All have one type and width.
/// Collective.
Array spreadEvenly(comm::Communicator& world, const std::vector<Array>& lists);

/// Gives every rank the first `count` rows of some lists, or all if they have fewer, as one float64 table with the
/// lists' columns side by side. Each rank holds the same rows of every list. Collective.
Array firstRows(comm::Communicator& world, std::int64_t count, const std::vector<Array>& lists);

/// Brings each rank the rows that it wants, from any number of tables with the same rows. Each rank reads its `shareOf`
/// a table, a block at a time, and skips the blocks that no rank wants. Every call is collective.
class RowFetcher {
 public:
  using Reader = std::function<void(Rows rows, std::byte* into)>;

  /// The tables have `total` rows, of which `wanted` names any, in any order. `blockRows` is below 2^32.
  RowFetcher(comm::Communicator& world, std::int64_t total, std::span<const std::int64_t> wanted,
             std::int64_t blockRows);

  /// The wanted rows of the table that `read` reads, packed and in their order.
  std::vector<std::byte> fetch(std::int64_t rowBytes, const Reader& read) const;

 private:
  /// In one round, each rank reads one block.
  struct Round {
    comm::Mail<std::uint32_t> asked;  ///< The rows of this rank's block that each rank wants.
    comm::Mail<std::int64_t> places;  ///< Where the rows that each rank sends belong among the wanted ones.
  };

  comm::Communicator& world_;
  Rows share_;
  std::int64_t blockRows_;
  std::int64_t wantedRows_;
  std::vector<Round> rounds_;
};

}  // namespace kith::io
