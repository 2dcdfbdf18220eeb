// A table of haloes as comma-separated text.
#pragma once

#include <string>

#include "io/catalogue/columns.hpp"

namespace kith::io {

/// A line of names; a column with several values gives "GroupPos_0,GroupPos_1,...".
std::string csvHeader(const HaloTable& table);

/// A line for each halo, with numbers that read back exactly.
std::string csvRows(const HaloTable& table);

}  // namespace kith::io
