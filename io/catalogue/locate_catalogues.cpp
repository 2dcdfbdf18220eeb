#include "io/catalogue/locate_catalogues.hpp"

#include <filesystem>
#include <set>

#include "io/hdf5/input_file.hpp"
#include "io/snapshot/formats/formats.hpp"
#include "io/snapshot/piece_name.hpp"

namespace kith::io {
namespace {

namespace fs = std::filesystem;

std::string companionOf(const InputFile& file) { return file.attributes("/").text(kCompanionOf); }

/// Adds the catalogues in a folder, or those of them that have this stem.
void addCataloguesIn(const fs::path& folder, const fs::path& stem, std::vector<std::string>& found) {
  std::set<fs::path> entries;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, error)) {
    entries.insert(folder / entry.path().filename());
  }
  if (error && stem.empty()) fail(ErrorCode::io, "cannot list {}: {}", folder.string(), error.message());

  std::set<std::string> claimed;
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename();
    const bool wanted = stem.empty() || PieceName(name).stem == stem;
    if (!wanted || name.starts_with('.') || name.ends_with(".partial") || claimed.contains(entry)) continue;
    if (fs::is_directory(entry, error)) {
      if (stem.empty() && name.starts_with("groups_") && !name.ends_with(".shards")) addCataloguesIn(entry, {}, found);
    } else if (isCatalogue(entry)) {
      const std::vector<std::string> pieces = piecesOfCatalogue(entry);
      if (!claimed.contains(pieces.front())) found.push_back(pieces.front());
      claimed.insert(pieces.begin(), pieces.end());
    }
  }
}

}  // namespace

bool isCatalogue(const std::string& path) {
  if (!isHdf5File(path)) return false;
  const InputFile file(path);
  if (!companionOf(file).empty()) return true;
  return std::ranges::none_of(file.members("/"),
                              [](const std::string& name) { return name.starts_with("PartType"); }) &&
         file.attributes("/Header").contains("Ngroups_ThisFile");
}

std::vector<std::string> piecesOfCatalogue(const std::string& path) {
  const std::string other = companionOf(InputFile(path));
  const std::string piece = other.empty() ? path : (fs::path(path).parent_path() / other).string();
  const double count = InputFile(piece).attributes("/Header").number("NumFiles").value_or(1);
  return allPieces(piece, count > 1 ? static_cast<std::int64_t>(std::min<double>(count, INT32_MAX)) : 1);
}

std::vector<std::string> cataloguesAt(const std::string& name) {
  const fs::path path(name);
  std::vector<std::string> found;
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    addCataloguesIn(path, {}, found);
  } else if (!fs::exists(path, ignored)) {
    if (path.has_filename()) addCataloguesIn(path.parent_path(), path.filename(), found);
  } else if (isCatalogue(name)) {
    found.push_back(piecesOfCatalogue(name).front());
  }
  return found;
}

std::vector<std::string> requireCataloguesAt(const std::string& name) {
  require(!name.empty(), "the name of the catalogue is empty");
  std::vector<std::string> found = cataloguesAt(name);
  if (!found.empty()) return found;
  if (std::error_code ignored; fs::is_directory(name, ignored))
    refuse(name, "this folder holds no catalogue of haloes");
  if (recognise(File(name)) != Format::gadget_hdf5) {
    refuse(name, "not a catalogue of haloes in HDF5; make one with 'kith fof SNAPSHOT -o FILE.hdf5'");
  }
  const bool snapshot = InputFile(name).attributes("/Header").contains("NumPart_ThisFile");
  refuse(name, "not a catalogue of haloes, as its /Header has no Ngroups_ThisFile{}",
         snapshot ? "; if it is a snapshot, make its catalogue with 'kith fof'" : "");
}

std::string requireCatalogueAt(const std::string& name) {
  const std::vector<std::string> found = requireCataloguesAt(name);
  if (found.size() > 1)
    refuse(name, "this could mean several catalogues, such as {} and {}; name one", found[0], found[1]);
  return found.front();
}

}  // namespace kith::io
