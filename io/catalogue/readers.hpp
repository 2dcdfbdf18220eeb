// What yt and illustris_python take for granted about a catalogue.
#pragma once

#include <string>
#include <vector>

#include "io/catalogue/contents.hpp"

namespace kith::io {

/// Gives lengths and masses the 1/h that the readers divide out, wraps positions into yt's domain, and fills in what yt
/// needs and the input lacked. Returns notices of what that changed, and of what yt will still misread. Collective.
std::vector<std::string> suitToReaders(comm::Communicator& world, CatalogueContents& contents);

/// A notice if the file, whose ids are unsigned, will show some as other numbers. The parameters keep it. Collective.
std::vector<std::string> noteNegativeIds(comm::Communicator& world, CatalogueContents& contents);

/// A notice if yt, asked for the single file `path`, would read another file's groups; otherwise none.
std::vector<std::string> noticeOfNamesake(const std::string& path);

}  // namespace kith::io
