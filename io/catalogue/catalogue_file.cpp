#include "io/catalogue/catalogue_file.hpp"

#include <algorithm>

#include "io/catalogue/companions.hpp"
#include "io/catalogue/readers.hpp"
#include "io/catalogue/sorted_snapshot.hpp"
#include "io/copy/snapshot_copy.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

namespace fs = std::filesystem;

/// How Gadget's catalogues are named. pynbody takes no other file for one.
constexpr std::string_view kGadgetStem = "fof_subhalo_tab_";

/// Throws if the folder has a piece of one of these `stems` that Kith did not write. Readers would mix it with Kith's.
void requireNoForeignPieces(const fs::path& folder, const std::vector<std::string>& stems, const char* what) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    const auto startsName = [&](const std::string& stem) { return name.starts_with(stem + '.'); };
    if (name.ends_with(".hdf5") && std::ranges::any_of(stems, startsName) && !isOwnHdf5(entry.path())) {
      fail(ErrorCode::io, "{} is a {} that another program wrote; choose another output", entry.path().string(), what);
    }
  }
}

std::vector<std::string> inputsOf(const CatalogueFileOptions& options) {
  return options.snapshot != nullptr ? options.snapshot->files : std::vector<std::string>{};
}

/// "out/groups.hdf5" and "_swift.hdf5" give "out/groups_swift.hdf5".
std::string beside(const fs::path& path, const std::string& ending) {
  return path.parent_path() / (path.stem().string() + ending);
}

std::vector<TextColumn> textColumnsOf(const HaloTable& table) {
  std::vector<TextColumn> columns;
  for (const HaloColumn& column : table) columns.push_back({column.name, column.values, column.scalar});
  return columns;
}

void append(std::vector<std::string>& notices, const std::vector<std::string>& more) {
  notices.insert(notices.end(), more.begin(), more.end());
}

}  // namespace

CatalogueFile::CatalogueFile(comm::Communicator& world, const std::string& path, const CatalogueFileOptions& options)
    : world_(world), members_(options.members) {
  world.guard([&] {
    if (options.sorted_snapshot) {
      require(options.snapshot != nullptr, "a sorted snapshot needs a catalogue that was just found, with its members");
      requireCopyable(*options.snapshot);
    }
    std::error_code ignored;
    if (world.any(world.rank() == 0 && (path.ends_with('/') || fs::is_directory(path, ignored)))) {
      openFolder(path, options);
    } else {
      openFile(path, options);
    }
  });
}

void CatalogueFile::openFolder(const fs::path& root, const CatalogueFileOptions& options) {
  const std::string number = fmt::format("{:03}", options.number);
  const fs::path folder = root / ("groups_" + number);
  const fs::path snapshotFolder = root / ("snapdir_" + number);
  const std::string stem = fmt::format("{}{}", kGadgetStem, number);
  if (world_.rank() == 0) {
    requireNoForeignPieces(folder, {stem, "groups_" + number}, "catalogue");
    if (options.sorted_snapshot) {
      requireNoForeignPieces(snapshotFolder, {"snap_" + number, "snapshot_" + number}, "snapshot");
    }
  }
  makeFolders(folder);
  paths_.emplace_back("output", folder / (stem + ".0.hdf5"));
  file_.emplace(world_, path(), OutputOptions{inputsOf(options), options.shards, Contents::results, options.sync});
  openEmptyPiece(folder / (stem + ".1.hdf5"));

  const std::string index = folder / ("groups_" + number + ".0.hdf5");
  if (options.subhaloes || options.sorted_snapshot) {
    illustrisIndex_.emplace(world_, index, OutputOptions{.inputs = inputsOf(options)});
  } else {
    staleIndex_ = index;
  }
  if (options.sorted_snapshot) {
    makeFolders(snapshotFolder);
    openSnapshot(snapshotFolder / ("snap_" + number + ".0.hdf5"), options);
  }
  openSwiftCatalogue(folder / ("swift_groups_" + number + ".hdf5"), options);
}

void CatalogueFile::openFile(const fs::path& path, const CatalogueFileOptions& options) {
  paths_.emplace_back("output", path);
  if (namesTextTable(path)) {
    table_.emplace(world_, path, inputsOf(options), options.sync);
    if (options.subhaloes) {
      paths_.emplace_back("subhalo_table", beside(path, "_subhaloes" + suffixOf(path)));
      subhaloTable_.emplace(world_, paths_.back().second, inputsOf(options), options.sync);
    }
  } else {
    requireHdf5Name(path);
    file_.emplace(world_, path, OutputOptions{inputsOf(options), options.shards, Contents::results, options.sync});
    openSwiftCatalogue(beside(path, "_swift.hdf5"), options);
  }
  if (!options.sorted_snapshot) return;
  // pynbody finds the catalogue fof_subhalo_tab_N.hdf5 beside a snapshot whose name ends in _N.hdf5.
  const std::string name = path.filename();
  openSnapshot(file_ && name.starts_with(kGadgetStem)
                   ? (path.parent_path() / ("sorted_snapshot_" + name.substr(kGadgetStem.size()))).string()
                   : beside(path, "_snapshot.hdf5"),
               options);
}

void CatalogueFile::makeFolders(const std::string& folder) {
  const bool first = world_.rank() == 0;
  fs::path made;
  for (const fs::path& part : fs::path(folder)) {
    made /= part;
    std::error_code error;
    if (world_.any(first && fs::exists(fs::symlink_status(made, error)))) continue;
    folders_.emplace_front().adopt(world_.broadcast(fs::absolute(made), 0));
    world_.agree();
    if (first && !fs::create_directory(made, error) && error) {
      fail(ErrorCode::io, "cannot make the folder {}: {}", made.string(), error.message());
    }
  }
}

void CatalogueFile::openEmptyPiece(const std::string& path) {
  emptyPiece_.emplace(world_, path);
  // It is moved to its path first, and must not stay there alone if the run ends before the other piece follows.
  if (std::error_code ignored; world_.any(world_.rank() == 0 && !fs::exists(path, ignored))) {
    newEmptyPiece_.adopt(world_.broadcast(fs::absolute(path), 0),
                         {.only_if = [this] { return !file_->isPublished(); }});
  }
}

void CatalogueFile::openSnapshot(const std::string& path, const CatalogueFileOptions& options) {
  snapshotPath_ = paths_.emplace_back("sorted_snapshot", path).second;
  snapshot_.emplace(world_, path, OutputOptions{inputsOf(options), options.shards, Contents::particles, options.sync});
}

void CatalogueFile::openSwiftCatalogue(const std::string& path, const CatalogueFileOptions& options) {
  const Description* const input = options.snapshot;
  if (input == nullptr || input->code != Code::swift || input->format != Format::gadget_hdf5) return;
  swiftCatalogue_.emplace(world_, paths_.emplace_back("swift_catalogue", path).second,
                          OutputOptions{.inputs = inputsOf(options), .sync = options.sync});
}

std::vector<std::string> CatalogueFile::write(CatalogueContents contents) {
  return world_.guard([&] {
    // A catalogue that was read may have these from another sorted snapshot or another folder.
    for (HaloTable* table : {&contents.groups, &contents.subhaloes}) {
      std::erase_if(*table, [](const HaloColumn& column) { return column.name.ends_with("OffsetType"); });
    }
    for (const char* name : {"sorted_snapshot", "stand_ins"}) contents.parameters.erase(name);

    std::vector<std::string> notices;
    if (snapshot_) notices = writeSnapshot(contents);
    if (!members_) contents.member_ids = contents.group_indices = {};
    if (table_) table_->append(textColumnsOf(contents.groups));
    if (subhaloTable_) subhaloTable_->append(textColumnsOf(contents.subhaloes));
    if (file_) append(notices, writeHdf5(contents));
    return notices;
  });
}

std::vector<std::string> CatalogueFile::writeSnapshot(CatalogueContents& contents) {
  std::vector<std::string> notices = writeSortedSnapshot(world_, contents, *snapshot_);
  addSnapshotOffsets(world_, contents);
  const fs::path folder = fs::absolute(path()).parent_path();
  contents.parameters["sorted_snapshot"] = fs::absolute(snapshotPath_).lexically_relative(folder).string();
  if (file_ && !emptyPiece_ && fs::path(path()).filename().string().starts_with(kGadgetStem)) {
    notices.push_back(
        fmt::format("pynbody takes {} to belong to any snapshot of its number beside it, but its offsets "
                    "hold only for {}",
                    path(), snapshotPath_));
  }
  return notices;
}

std::vector<std::string> CatalogueFile::writeHdf5(CatalogueContents& contents) {
  const std::string name = fs::path(path()).filename();
  CatalogueTotals totals{emptyPiece_ ? 2 : 1, world_.sum(contents.positions().rows()),
                         world_.sum(contents.member_ids.rows()), world_.sum(contents.subhaloRows())};
  // pynbody accepts a file of Gadget's name that has the total of subhaloes, and then takes the first rows of the
  // snapshot for the first group's members.
  totals.states_subhaloes = snapshot_ || (!contents.subhaloes.empty() && name.find(kGadgetStem) == std::string::npos);
  if (swiftCatalogue_) writeSwiftCatalogue(*swiftCatalogue_, name, contents, totals);

  std::vector<std::string> notices = noteNegativeIds(world_, contents);
  append(notices, emptyPiece_ ? suitToReaders(world_, contents) : noticeOfNamesake(path()));
  writeCataloguePiece(*file_, contents, totals, true);
  if (emptyPiece_) writeCataloguePiece(*emptyPiece_, contents, totals, false);
  if (illustrisIndex_) writeIllustrisIndex(*illustrisIndex_, name, contents, totals);
  return notices;
}

void CatalogueFile::commit() {
  // The file with the groups comes last, so that the others are there whenever it is.
  for (std::optional<OutputFile>* other : {&snapshot_, &swiftCatalogue_, &illustrisIndex_, &emptyPiece_}) {
    if (*other) (*other)->commit();
  }
  if (subhaloTable_) subhaloTable_->commit();
  if (table_) table_->commit();
  if (file_) file_->commit();
  newEmptyPiece_.keep();
  for (TemporaryPath& folder : folders_) folder.keep();
  world_.guard([&] {
    if (world_.rank() == 0 && !staleIndex_.empty() && isOwnHdf5(staleIndex_)) fs::remove(staleIndex_);
  });
}

WrittenCatalogue writeCatalogue(comm::Communicator& world, const std::string& path, const CatalogueContents& contents,
                                CatalogueFileOptions options) {
  require(!options.shards || !namesTextTable(path), "shards need an HDF5 output, not {}", suffixOf(path));
  if (contents.origin) options.snapshot = &contents.origin->snapshot;
  options.subhaloes = !contents.subhaloes.empty();
  if (const auto number = contents.parameters.find("snapshot_number"); number != contents.parameters.end()) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_arithmetic_v<T>) options.number = static_cast<int>(value);
        },
        number->second);
  }
  world.requireSame("the output " + path);
  CatalogueFile file(world, path, options);
  WrittenCatalogue written{file.paths().front().second, file.write(contents)};
  file.commit();
  return written;
}

}  // namespace kith::io
