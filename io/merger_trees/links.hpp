// The pointers between the haloes of adjacent snapshots.
#pragma once

#include "io/merger_trees/forest.hpp"
#include "io/merger_trees/merger_trees.hpp"

namespace kith::io {

/// A halo's pointers. Each is a number in the same or an adjacent snapshot, or `kNone`.
struct Links {
  std::int64_t descendant = kNone;
  std::int64_t first_descendant = kNone;
  std::int64_t next_descendant = kNone;
  std::int64_t progenitor = kNone;
  std::int64_t first_progenitor = kNone;
  std::int64_t next_progenitor = kNone;
  std::int64_t main_progenitor = kNone;
  std::int64_t first_in_group = kNone;
  std::int64_t next_in_group = kNone;
  std::int64_t group = kNone;  ///< No pointer: the row of the halo's group.
};

/// Goes through the snapshots with the members of two at a time. Adds each one's share of links to `links`, and tells
/// `forest` which haloes belong together. Returns notices. Collective.
std::vector<std::string> linkSnapshots(comm::Communicator& world, const Series& series,
                                       const MergerTreeOptions& options, Spool<Links>& links, Forest& forest);

}  // namespace kith::io
