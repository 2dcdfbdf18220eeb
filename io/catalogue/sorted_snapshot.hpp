// A snapshot in the order of its catalogue: the member list split by type, with the particles in no group last.
#pragma once

#include <string>
#include <vector>

#include "io/catalogue/contents.hpp"

namespace kith::io {

/// Copies the snapshot that `contents` were made from. Returns notices. Collective.
std::vector<std::string> writeSortedSnapshot(comm::Communicator& world, const CatalogueContents& contents,
                                             OutputFile& file);

/// Adds the columns that say where each halo starts in that copy. Collective.
void addSnapshotOffsets(comm::Communicator& world, CatalogueContents& contents);

}  // namespace kith::io
