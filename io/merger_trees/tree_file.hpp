// The layout of Gadget-4's trees.hdf5. Every function is collective.
#pragma once

#include "io/merger_trees/tree_rows.hpp"

namespace kith::io {

/// Writes /Header, /Parameters, /TreeTimes and /TreeTable. Returns notices of what ytree will misread.
std::vector<std::string> writeTreeTables(comm::Communicator& world, OutputFile& file, const Series& series,
                                         const Forest& forest);

/// The datasets of /TreeHalos. They take their room on the disk at once, before any row is known.
class TreeHaloWriter {
 public:
  /// This rank will give its `shareOf` all haloes.
  TreeHaloWriter(comm::Communicator& world, OutputFile& file, const Series& series);

  void append(const std::vector<TreeRow>& rows) const;

 private:
  template <class T, class Read>
  void add(const std::string& name, int width, Read read);

  OutputFile& file_;
  std::int64_t rows_;
  std::vector<std::function<void(const std::vector<TreeRow>&)>> columns_;
};

}  // namespace kith::io
