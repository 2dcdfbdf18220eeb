// Where a catalogue goes: an HDF5 file, a folder that yt, pynbody and illustris_python open, or a table of text.
#pragma once

#include <filesystem>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "io/catalogue/contents.hpp"
#include "io/output/output_path.hpp"
#include "io/output/staged_file.hpp"
#include "io/output/temporary_path.hpp"
#include "io/output/text_table.hpp"

namespace kith::io {

struct CatalogueFileOptions {
  const Description* snapshot = nullptr;  ///< The input, if there is one. Its files are never replaced.
  int number = 0;                         ///< Of the snapshot, for the names in a folder.
  bool subhaloes = false;
  bool members = true;  ///< Writes the lists that have a row for each particle, if the contents have them.
  bool sorted_snapshot = false;
  bool shards = false;
  Sync sync = Sync::toDisk;
};

/// The files of one catalogue. Every call is collective. Nothing is at any of their paths until `commit`.
class CatalogueFile {
 public:
  /// `path` is a folder if it is one or ends in '/', a table if `namesTextTable`, and otherwise an HDF5 file.
  /// Throws if a file cannot be written, or if a folder holds one of that number that another program wrote.
  CatalogueFile(comm::Communicator& world, const std::string& path, const CatalogueFileOptions& options);

  bool holdsMembers() const { return members_ && !table_; }
  double freeBytes() const { return table_ ? table_->freeBytes() : file_->freeBytes(); }

  /// The files that a user should know of, each after a word for it: "output", which holds the groups, and any of
  /// "subhalo_table", "sorted_snapshot" and "swift_catalogue".
  const std::vector<std::pair<std::string, std::string>>& paths() const { return paths_; }

  /// Returns notices for the user.
  std::vector<std::string> write(CatalogueContents contents);
  void commit();

 private:
  void openFolder(const std::filesystem::path& root, const CatalogueFileOptions& options);
  void openFile(const std::filesystem::path& path, const CatalogueFileOptions& options);
  void makeFolders(const std::string& folder);
  void openEmptyPiece(const std::string& path);
  void openSnapshot(const std::string& path, const CatalogueFileOptions& options);
  void openSwiftCatalogue(const std::string& path, const CatalogueFileOptions& options);
  std::vector<std::string> writeSnapshot(CatalogueContents& contents);
  std::vector<std::string> writeHdf5(CatalogueContents& contents);
  const std::string& path() const { return paths_.front().second; }

  comm::Communicator& world_;
  bool members_;
  std::vector<std::pair<std::string, std::string>> paths_;
  std::string snapshotPath_;
  std::string staleIndex_;            ///< An earlier run's, which this one does not replace.
  std::list<TemporaryPath> folders_;  ///< The folders that this run made, innermost first.
  std::optional<TextTable> table_;
  std::optional<TextTable> subhaloTable_;
  std::optional<OutputFile> file_;
  std::optional<OutputFile> snapshot_;
  std::optional<OutputFile> illustrisIndex_;
  std::optional<OutputFile> swiftCatalogue_;

  // illustris_python fails on some fields if a catalogue is a single file, so a folder gets an empty second piece.
  std::optional<OutputFile> emptyPiece_;
  TemporaryPath newEmptyPiece_;
};

struct WrittenCatalogue {
  std::string path;  ///< Of the file that holds the groups.
  std::vector<std::string> notices;
};

/// Writes a catalogue that is already there. Its contents set the options `snapshot`, `number` and `subhaloes`.
WrittenCatalogue writeCatalogue(comm::Communicator& world, const std::string& path, const CatalogueContents& contents,
                                CatalogueFileOptions options = {});

}  // namespace kith::io
