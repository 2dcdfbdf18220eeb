#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kith::io {

/// snap_012.3.hdf5 is the stem snap_012, piece 3 and the suffix .hdf5. Either of the last two can be missing.
struct PieceName {
  explicit PieceName(const std::filesystem::path& path);

  std::filesystem::path stem;
  std::optional<std::int64_t> piece;
  std::string suffix;
};

/// The paths of all pieces, given one whose header says that there are `count`. They need not exist.
std::vector<std::string> allPieces(const std::string& path, std::int64_t count);

}  // namespace kith::io
