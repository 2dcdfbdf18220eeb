// The memory and disk space that a run will need, for --dry-run and for refusing an output that cannot fit.
#pragma once

#include <optional>

#include "particles/input.hpp"

namespace kith::cli {

/// Results that are written in batches take at most this share of a rank's free memory. The rest is needed for their
/// exchange between ranks, and for the page cache.
inline constexpr double kStreamedShare = 0.25;

/// Bytes on the output's disk, as far as the input's metadata tell.
struct DiskUse {
  double free = 0;
  double certain = 0;   ///< What the output takes in any case.
  double possible = 0;  ///< What it may take in addition, depending on what the search finds.
};

/// For a table of text with so many values, whose type is `widest` or takes fewer digits.
inline DiskUse textDiskUse(const io::TextTable& table, double values, Scalar widest) {
  return {table.freeBytes(), values * io::kLeastTextBytes, values * (io::mostTextBytes(widest) - io::kLeastTextBytes)};
}

/// What a run holds besides the coordinates of its inputs and their trees: bytes, summed over all ranks.
struct Footprint {
  double inputs = 0;            ///< Other fields and particles that are read.
  double work = 0;              ///< What the query holds on the back end while it runs.
  double results = 0;           ///< Results that must be in memory all at once.
  double streamed = 0;          ///< Results that can be written in batches.
  std::optional<DiskUse> disk;  ///< Set if there is an output file.
};

/// With --dry-run, reports the memory, ranks and disk space that the run would need, and returns false. Otherwise it
/// returns true, or throws if the output cannot fit on its disk. Collective.
bool shouldRun(Session& session, const Input& input, const Footprint& footprint,
               const std::optional<Input>& second = std::nullopt);

}  // namespace kith::cli
