#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/snapshot/snapshot.hpp"

namespace kith::io {

/// What an earlier read of a snapshot gave, and the caller may since have changed.
struct HeldParticles {
  /// As `Snapshot::read`. If all the types are held, only the fields that are not come from the file. Collective.
  Particles read(comm::Communicator& world, const Snapshot& snapshot, const ReadOptions& options) const;

  std::vector<int> types;               ///< Those that were read; empty for all.
  std::map<std::string, Array> fields;  ///< This rank's share, by the names in `Description::fields`.
};

}  // namespace kith::io
