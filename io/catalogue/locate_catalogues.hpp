// From the name that a user gives to the catalogues that it means. Nothing here is collective.
#pragma once

#include <string>
#include <vector>

namespace kith::io {

/// Some catalogues have a small file beside them for another program. This root attribute of such a file names the
/// catalogue's file in the same folder.
inline constexpr const char* kCompanionOf = "companion_of";

/// Whether a file is a Gadget-style HDF5 catalogue of haloes, or a piece of one. Throws if it is damaged HDF5.
bool isCatalogue(const std::string& path);

/// The paths of all pieces of the catalogue that this file belongs to.
std::vector<std::string> piecesOfCatalogue(const std::string& path);

/// The first piece of each catalogue that `name` means. That is a file, the stem of some pieces, or a folder, whose
/// folders groups_NNN count too.
std::vector<std::string> cataloguesAt(const std::string& name);

/// The same, but throws, saying what `name` is instead, if there is none.
std::vector<std::string> requireCataloguesAt(const std::string& name);

/// The same, but also throws if there are several.
std::string requireCatalogueAt(const std::string& name);

}  // namespace kith::io
