// Writing some of a snapshot's particles, in any order and with all their fields, as a new snapshot.
#pragma once

#include <string>
#include <vector>

#include "io/output/output_file.hpp"
#include "io/snapshot/snapshot.hpp"

namespace kith::io {

struct CopyOptions {
  /// One or more lists of int64 rows of the whole snapshot, which go by type and then by file. Each list runs through
  /// the ranks in order. The particles of each type are written in the order of the lists.
  std::vector<Array> rows;
  bool unplaced_types = false;  ///< Also copies the types that have no positions, such as tracers, as they are.
};

/// Throws if the input is a table of points, which has no layout to keep.
void requireCopyable(const Description& snapshot);

/// Fills `file` as a Gadget-style snapshot in one piece. One from HDF5 keeps its datasets, attributes and other groups.
/// A rank holds its share of one field at a time, or a part of that if the field is wide. Returns notices of what was
/// left out. Collective.
std::vector<std::string> copySnapshot(comm::Communicator& world, const Description& snapshot,
                                      const CopyOptions& options, OutputFile& file);

}  // namespace kith::io
