#include "io/snapshot/piece_name.hpp"

#include "io/snapshot/parsing/cells.hpp"
#include "io/snapshot/piece.hpp"

namespace kith::io {
namespace {

std::optional<std::int64_t> pieceNumberIn(const std::string& extension) {
  return extension.empty() ? std::nullopt : parseInteger(std::string_view(extension).substr(1));
}

}  // namespace

PieceName::PieceName(const std::filesystem::path& path) : stem(path) {
  if (!pieceNumberIn(stem.extension())) {
    suffix = stem.extension();
    stem.replace_extension();
  }
  piece = pieceNumberIn(stem.extension());
  if (piece) stem.replace_extension();
}

std::vector<std::string> allPieces(const std::string& path, std::int64_t count) {
  if (count <= 1) return {path};
  const PieceName name(path);
  if (count > kMaxPieces) refuse(path, "its header promises {} files, past the limit of {}", count, kMaxPieces);
  if (!name.piece || *name.piece < 0 || *name.piece >= count) {
    refuse(path, "its header says that it is one of {} files, but its name has no piece number from .0 to .{}", count,
           count - 1);
  }
  std::vector<std::string> paths(count);
  for (int piece = 0; piece < count; ++piece)
    paths[piece] = fmt::format("{}.{}{}", name.stem.string(), piece, name.suffix);
  return paths;
}

}  // namespace kith::io
