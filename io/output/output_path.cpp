#include "io/output/output_path.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>

#include "io/snapshot/formats/foreign.hpp"
#include "io/snapshot/formats/formats.hpp"
#include "io/snapshot/parsing/cells.hpp"
#include "support/require.hpp"

#if KITH_HAS_HDF5
#include "io/hdf5/hdf5.hpp"
#endif

namespace kith::io {
namespace {

constexpr const char* kForeignSnapshot = "a snapshot that another program wrote";
constexpr const char* kForeignTable = "a table that another program wrote";

/// What an HDF5 file holds, in words for a message, or null if it may be replaced.
const char* dataToKeepInHdf5([[maybe_unused]] const std::string& path, [[maybe_unused]] Contents contents) {
#if KITH_HAS_HDF5
  const hdf5::Lock lock;
  try {
    const hdf5::Handle file = hdf5::openForReading(path);
    if (hdf5::hasAttribute(file, "/", "kith_version")) {
      const auto holdsParticles = [](const std::string& name) { return name.starts_with("PartType"); };
      const bool snapshot = std::ranges::any_of(hdf5::members(file), holdsParticles);
      return contents == Contents::results && snapshot ? "a snapshot" : nullptr;
    }
    if (hdf5::hasAttribute(file, "/Header", "NumPart_ThisFile")) return kForeignSnapshot;
    for (const char* group : {"Group", "Groups", "FOF", "Subhalo"}) {
      if (hdf5::exists(file, group)) return "a catalogue that another program wrote";
    }
    return "an HDF5 file that another program wrote, and may be a snapshot";
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the words below cover it
  }
#endif
  return "an HDF5 file that cannot be opened, and may be a snapshot";
}

/// Whether a text starts with the header of one of Kith's own tables.
bool isOwnTable(std::string text) {
  constexpr std::array kHeaders{"GroupLen,GroupMass,",      "SubhaloLen,SubhaloMass,",
                                "distances,indices\n",      "distances_0,indices_0\n",
                                "distances_0,distances_1,", "densities,smoothing_lengths",
                                "densities,means_",         "densities\n",
                                "low,high,counts",          "low,high,pi_low,",
                                "low,high,mu_low,"};
  std::ranges::replace_if(text, [](char letter) { return letter == ' ' || letter == '\t'; }, ',');
  if (text.starts_with('#')) text.erase(0, 1);
  return std::ranges::any_of(kHeaders, [&](const char* header) { return text.starts_with(header); });
}

/// Whether a text has numbers enough for a table of points, and is not Kith's own.
bool isForeignTable(const File& file) {
  constexpr std::int64_t kSampledBytes = 1 << 16;
  std::string text = file.peek(0, kSampledBytes);
  if (isOwnTable(text)) return false;
  std::erase(text, '\0');  // leaves the digits of UTF-16 side by side
  int numbers = 0;
  bool inWord = false;
  for (const unsigned char letter : text) {
    if (!inWord && std::isdigit(letter) != 0) ++numbers;
    inWord = std::isalnum(letter) != 0 || (inWord && letter == '.');
  }
  return numbers >= 3;
}

/// What the file at `path` holds, in words for a message, or null if it may be replaced.
const char* dataToKeepAt(const std::string& path, Contents contents) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return nullptr;
  const File file(path);
  const std::optional<Format> format = recognise(file);
  if (format.value_or(Format::text) == Format::text && foreignFormatOf(file, format.has_value())) {
    return "data in another program's format";
  }
  // Many codes, such as RAMSES and ART, write snapshots that have no signature.
  if (!format) {
    const bool plot = file.peek(0, 4) == "\x89PNG";
    return plot || file.size() == 0 ? nullptr : "a binary file that another program wrote, and may be a snapshot";
  }
  if (*format == Format::gadget_hdf5) return dataToKeepInHdf5(path, contents);
  if (*format == Format::text) return isForeignTable(file) ? kForeignTable : nullptr;
  // A .npy file has no place to say who wrote it.
  if (*format == Format::npy && contents == Contents::particles && suffixOf(path) == ".npy") return nullptr;
  return isTable(*format) ? kForeignTable : kForeignSnapshot;
}

}  // namespace

std::string suffixOf(const std::string& path) { return folded(std::filesystem::path(path).extension().string(), ""); }

bool namesTextTable(const std::string& path) {
  const std::string suffix = suffixOf(path);
  return suffix == ".csv" || suffix == ".tsv" || suffix == ".txt";
}

bool namesOtherFormat(const std::string& path) {
  constexpr std::array kSuffixes{".csv",  ".tsv", ".txt", ".xyz", ".ply", ".json", ".npy", ".npz",
                                 ".fits", ".png", ".pdf", ".gz",  ".bz2", ".xz",   ".zst", ".zip"};
  return std::ranges::count(kSuffixes, suffixOf(path)) > 0;
}

void requireHdf5Name(const std::string& path) {
  require(!namesOtherFormat(path), "{} would be an HDF5 file, not {}; end its name in .hdf5", path, suffixOf(path));
}

bool isOwnHdf5(const std::string& path) { return dataToKeepInHdf5(path, Contents::particles) == nullptr; }

void requireReplaceable(const std::string& path, Contents contents) {
  if (const char* data = dataToKeepAt(path, contents)) {
    fail(ErrorCode::io, "{} is {}; choose another output", path, data);
  }
}

}  // namespace kith::io
