// Merger trees from the catalogues of a run. docs/merger-trees.md gives the rules and the file's layout.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "io/output/staged_file.hpp"

namespace kith::io {

struct MergerTreeOptions {
  bool groups = false;    ///< Link the groups even if there are subhaloes.
  bool same_run = false;  ///< Give a notice, and no error, if too few haloes last from one catalogue to the next.
  std::string scratch;    ///< The folder for each rank's scratch files; by default, that of the output.
  bool shards = false;
  Sync sync = Sync::toDisk;
  std::function<void(double fraction_linked)> on_progress;
};

/// It is the same on every rank.
struct MergerTreeSummary {
  bool subhaloes = false;               ///< Otherwise the haloes are groups.
  std::vector<std::string> catalogues;  ///< In order of time.
  std::int64_t haloes = 0;
  std::int64_t trees = 0;
  std::int64_t largest = 0;  ///< The haloes in the largest tree.
  std::vector<std::string> notices;
};

/// Links the haloes of `catalogues`, and writes their trees to `path` as Gadget-4 does. Each name is a file or a folder
/// of catalogues, in any order. The file has the same bytes on any number of ranks. Collective.
MergerTreeSummary writeMergerTrees(comm::Communicator& world, const std::vector<std::string>& catalogues,
                                   const std::string& path, const MergerTreeOptions& options = {});

}  // namespace kith::io
