#pragma once

#include <string>

#include "comm/communicator.hpp"
#include "io/catalogue/contents.hpp"

namespace kith::io {

/// Reads an equal share of each table of a `StoredCatalogue`, and with `members` of each list too. Real numbers are
/// float64, as in a catalogue that was just found. Collective.
CatalogueContents readCatalogue(comm::Communicator& world, const std::string& name, bool members);

}  // namespace kith::io
