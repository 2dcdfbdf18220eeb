// Checks on an output's path: its suffix, and what file is already there.
#pragma once

#include <string>

namespace kith::io {

/// The suffix of a path in lower case, such as ".csv".
std::string suffixOf(const std::string& path);

/// Whether that suffix is .csv, .tsv or .txt, for a table with commas, tabs or spaces.
bool namesTextTable(const std::string& path);

/// Whether that suffix belongs to a format other than HDF5.
bool namesOtherFormat(const std::string& path);

/// Throws if it does.
void requireHdf5Name(const std::string& path);

/// Whether `path` is an HDF5 file that Kith wrote.
bool isOwnHdf5(const std::string& path);

/// What an output holds: the results of a search, or particles that Kith made.
enum class Contents { results, particles };

/// Throws if the file at `path` may hold particles or another program's data, whole or damaged. Only particles that
/// Kith made may be replaced, and only by others.
void requireReplaceable(const std::string& path, Contents contents);

}  // namespace kith::io
