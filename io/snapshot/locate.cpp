#include "io/snapshot/locate.hpp"

#include <filesystem>
#include <functional>
#include <map>

#include "io/catalogue/locate_catalogues.hpp"
#include "io/snapshot/formats/formats.hpp"
#include "io/snapshot/parsing/cells.hpp"
#include "io/snapshot/piece_name.hpp"

namespace kith::io {
namespace {

namespace fs = std::filesystem;

/// Files that seem to be the pieces of one snapshot, by their numbers. -1 is the file that has no number.
using PieceSet = std::map<std::int64_t, std::string>;

bool succeeds(auto attempt) {
  try {
    return attempt();
  } catch (const Error&) {
    return false;
  }
}

/// The file to open first: a numbered piece if there is one, since the unnumbered file may be only a virtual view.
const std::string& representative(const PieceSet& pieces) {
  const auto first = pieces.lower_bound(0);
  return (first != pieces.end() ? first : pieces.begin())->second;
}

bool isSnapshot(const PieceSet& pieces) {
  return succeeds([&] { return openPiece(representative(pieces)) != nullptr; });
}

/// The snapshots in a folder, or those of them that have this stem.
std::vector<PieceSet> pieceSetsIn(const fs::path& folder, const fs::path& stem) {
  std::map<std::string, PieceSet> byName;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, error)) {
    const fs::path file = entry.path().filename();
    const PieceName name(file);
    if (file.string().starts_with('.') || (!stem.empty() && name.stem != stem)) continue;
    byName[name.stem.string() + name.suffix][name.piece.value_or(-1)] = folder / file;
  }
  if (error && stem.empty()) fail(ErrorCode::io, "cannot list {}: {}", folder.string(), error.message());

  std::vector<PieceSet> candidates;
  for (auto& [name, pieces] : byName) {
    const auto holdsParticles = [](const PieceSet::value_type& member) {
      return succeeds([&] { return !isTable(recognise(File(member.second)).value_or(Format::text)); });
    };
    if (std::ranges::any_of(pieces, holdsParticles)) candidates.push_back(std::move(pieces));
  }
  // Group catalogues and Kith's own results often lie beside a snapshot.
  if (candidates.size() > 1) {
    std::vector<PieceSet> snapshots = candidates;
    std::erase_if(snapshots, std::not_fn(isSnapshot));
    if (!snapshots.empty()) return snapshots;
  }
  return candidates;
}

[[noreturn]] void refuseAsSeveral(const std::string& name, const std::string& one, const std::string& another) {
  refuse(name, "this could mean several snapshots, such as {} and {}; name one", one, another);
}

Location piecesAround(const std::string& path) {
  const Format format = formatOf(File(path));
  if (isCatalogue(path)) return {Format::groups, {requireCatalogueAt(path)}};
  return {format, allPieces(path, isTable(format) ? 1 : openPiece(path)->header.pieces)};
}

/// CATALOGUE:/Group or CATALOGUE:/Subhalo.
std::optional<Location> tableOfCatalogue(const std::string& name) {
  for (const auto& [table, format] : {std::pair{"/Group", Format::groups}, {"/Subhalo", Format::subhaloes}}) {
    if (!name.ends_with(fmt::format(":{}", table))) continue;
    const std::string catalogue = name.substr(0, name.rfind(':'));
    if (!cataloguesAt(catalogue).empty()) return Location{format, {requireCatalogueAt(catalogue)}, table};
  }
  return std::nullopt;
}

}  // namespace

Location locate(const std::string& name) {
  require(!name.empty(), "the name of the input is empty");
  std::error_code ignored;
  const fs::path path(name);
  const bool isFolder = fs::is_directory(path, ignored);
  if (!isFolder && fs::exists(path, ignored)) return piecesAround(name);
  if (const std::optional<Location> table = tableOfCatalogue(name)) return *table;

  for (std::size_t colon = name.find(':'); !isFolder && colon != std::string::npos; colon = name.find(':', colon + 1)) {
    const std::string file = name.substr(0, colon);
    if (!fs::is_regular_file(file, ignored)) continue;
    if (formatOf(File(file)) != Format::gadget_hdf5)
      refuse(file, "not an HDF5 file, so it has no dataset {}", name.substr(colon + 1));
    return {Format::hdf5_dataset, {file}, name.substr(colon + 1)};
  }

  const std::vector<PieceSet> candidates =
      isFolder ? pieceSetsIn(path, {}) : pieceSetsIn(path.parent_path(), path.filename());
  if (std::ranges::none_of(candidates, isSnapshot) && succeeds([&] { return !cataloguesAt(name).empty(); })) {
    return piecesAround(requireCatalogueAt(name));
  }
  if (candidates.empty() && isFolder) refuse(name, "this folder holds no snapshot; name a file");
  if (candidates.empty() || (!isFolder && !path.has_filename()))
    return piecesAround(name);  // says why it cannot be opened
  if (candidates.size() > 1) refuseAsSeveral(name, representative(candidates[0]), representative(candidates[1]));

  const PieceSet& pieces = candidates[0];
  Location location = piecesAround(representative(pieces));
  if (location.pieces.size() == 1 && pieces.rbegin()->second != location.pieces[0]) {
    refuseAsSeveral(name, location.pieces[0], pieces.rbegin()->second);
  }
  return location;
}

std::optional<int> snapshotNumber(const std::string& path) {
  const std::string stem = PieceName(path).stem.filename();
  std::optional<int> last;
  for (const std::string_view word : cellsOf(stem, '_')) {
    const std::int64_t number = parseInteger(word).value_or(-1);
    if (number >= 0 && number <= INT32_MAX) last = static_cast<int>(number);
  }
  return last;
}

}  // namespace kith::io
