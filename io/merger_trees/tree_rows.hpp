// The rows of /TreeHalos, as they are put together for one snapshot.
#pragma once

#include <array>

#include "io/merger_trees/links.hpp"

namespace kith::io {

struct PointerColumn {
  const char* name;
  std::int64_t Links::* link;
  int step;  ///< To the snapshot that it points into.
  const char* meaning;
};

inline constexpr std::array<PointerColumn, 9> kPointerColumns{{
    {"TreeDescendant", &Links::descendant, 1, "the halo in the next snapshot that this one votes for"},
    {"TreeFirstDescendant", &Links::first_descendant, 1, "the first halo whose TreeProgenitor is this one"},
    {"TreeNextDescendant", &Links::next_descendant, 0, "the next halo with the same TreeProgenitor"},
    {"TreeProgenitor", &Links::progenitor, -1, "the halo in the previous snapshot that this one votes for"},
    {"TreeFirstProgenitor", &Links::first_progenitor, -1, "the first halo whose TreeDescendant is this one"},
    {"TreeNextProgenitor", &Links::next_progenitor, 0, "the next halo with the same TreeDescendant"},
    {"TreeMainProgenitor", &Links::main_progenitor, -1,
     "the halo, of those that descend into this one, whose main branch has the largest summed length"},
    {"TreeFirstHaloInFOFgroup", &Links::first_in_group, 0, "the first halo of this one's group"},
    {"TreeNextHaloInFOFgroup", &Links::next_in_group, 0, "the next halo of this one's group"},
}};

/// A property that is copied from the catalogues, if all of them have it.
struct PropertyColumn {
  const char* name;        ///< In the trees, and in a table of subhaloes.
  const char* group_name;  ///< In a table of groups; "" if they lack it.
  int first;               ///< Its place in `TreeRow::properties`.
  int width = 1;
};

inline constexpr const char* kGroupMassColumn = "Group_M_Crit200";

inline constexpr std::array<PropertyColumn, 9> kPropertyColumns{{
    {kGroupMassColumn, kGroupMassColumn, 0},
    {"SubhaloMass", "GroupMass", 1},
    {"SubhaloPos", "GroupPos", 2, 3},
    {"SubhaloVel", "GroupVel", 5, 3},
    {"SubhaloVelDisp", "GroupVelDisp", 8},
    {"SubhaloSpin", "", 9, 3},
    {"SubhaloVmax", "", 12},
    {"SubhaloVmaxRad", "", 13},
    {"SubhaloHalfmassRad", "", 14},
}};

struct TreeRow {
  std::int64_t row;  ///< In the file.
  std::int64_t tree;
  std::int64_t number;
  std::int64_t group;
  std::int64_t length;
  std::int64_t most_bound_id;
  std::array<double, kPropertyColumns.back().first + kPropertyColumns.back().width> properties;
  std::int32_t index;
  std::int32_t snapshot;
  std::array<std::int32_t, kPointerColumns.size()> pointers;
};

/// A column that every catalogue with haloes has.
struct SharedColumn {
  PropertyColumn column;
  Listing table;
  std::string stored_name;
  Scalar type;  ///< float32 if they all store it so.
};

std::vector<SharedColumn> sharedColumns(const Series& series);

/// Whether the haloes are subhaloes that have a `SubhaloIDMostbound`.
bool haveMostBoundIds(const Series& series);

/// The rows of this rank's share of a snapshot's haloes, whose `links` these are. Collective.
std::vector<TreeRow> treeRows(comm::Communicator& world, const Series& series, const Forest& forest, int snapshot,
                              const std::vector<Links>& links);

}  // namespace kith::io
