// What a result's name promises, and whose file lies there already.
#pragma once

#include <string>

#include "comm/communicator.hpp"

namespace kith::io {

enum class Occupant { own, foreign_catalogue, foreign_snapshot, other };

/// What is at `path` now. Only HDF5 files are told apart; no file at all is `other`.
Occupant occupantOf(const std::string& path);

/// Such as ".csv", in lower case.
std::string suffixOf(const std::string& path);

/// Throws if an HDF5 result at `path` would pose as another format, or replace a snapshot or catalogue that another
/// program wrote. Collective.
void requireFitForResult(comm::Communicator& world, const std::string& path);

}  // namespace kith::io
