#include "io/output/output_file.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "io/hdf5/layout.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kShardsAttribute = "shards";
constexpr const char* kShardsSuffix = ".shards";

/// The pieces behind a virtual file, one for each rank. Their folder has a name of its own in each run, so the pieces
/// of an earlier output are untouched until the virtual file has been replaced.
class Shards {
 public:
  Shards(comm::Communicator& world, const StagedFile& whole, Sync sync) : whole_(whole) {
    world.guard([&] {
      const fs::path path = whole.path();
      folderName_ = world.broadcast(fmt::format("{}.{}{}", path.stem().string(), randomToken(), kShardsSuffix), 0);
      folder_.adopt(path.parent_path() / folderName_,
                    {.shards = true, .only_if = [&whole] { return !whole.isPublished(); }});
      world.agree();
      if (world.rank() == 0) {
        if (std::error_code error; !fs::create_directory(folder_.path(), error)) {
          fail(ErrorCode::io, "cannot make the folder {}: {}", folder_.path(), error.message());
        }
        copyPermissions(whole.path(), folder_.path(), /*writable=*/true);
      }
      world.agree();
      piecePath_ = path.parent_path() / pieceName(world.rank());
      piece_.emplace(self_, piecePath_, OutputOptions{.sync = sync});
    });
  }

  OutputFile& piece() { return *piece_; }
  const std::string& folderName() const { return folderName_; }

  /// Relative to the virtual file, so that it can move with its folder.
  std::string pieceName(int rank) const { return fmt::format("{}/{}.hdf5", folderName_, rank); }

  /// Finishes this rank's piece. The folder still goes unless the virtual file reaches its path.
  void commit() {
    piece_->commit();
    copyPermissions(whole_.path(), piecePath_);
  }

  void keep() { folder_.keep(); }

 private:
  const StagedFile& whole_;
  comm::Communicator self_;
  std::string folderName_;
  std::string piecePath_;
  TemporaryPath folder_;
  std::optional<OutputFile> piece_;
};

/// The folder of shards that belongs to the output now at `whole`, or "" if it has none.
std::string shardsOf(const fs::path& whole) {
  const std::string name = Hdf5Layout::rootText(whole, kShardsAttribute);
  const bool belongs = name.starts_with(whole.stem().string() + ".") && name.ends_with(kShardsSuffix) &&
                       name.find('/') == std::string::npos;
  return belongs ? whole.parent_path() / name : "";
}

}  // namespace

RowFormat RowFormat::of(DatasetType type, std::int64_t columns) {
  const bool narrow = type == DatasetType::float32 || type == DatasetType::int32 || type == DatasetType::uint32;
  return {type, columns == kFlat ? std::vector<std::int64_t>{} : std::vector{columns},
          std::max<std::int64_t>(columns, 1) * (narrow ? 4 : 8)};
}

struct OutputFile::State {
  /// This rank's rows of one dataset.
  struct Block {
    std::string name;
    std::int64_t rowBytes = 0;
    std::int64_t rowsLeft = 0;
    std::int64_t next = 0;  ///< The offset in the file of the next row.
  };

  State(comm::Communicator& ranks, const std::string& path, const OutputOptions& options)
      : world(ranks), staged(ranks, path, options.inputs, options.contents, options.sync) {}

  /// Changes the file's structure on rank 0, which alone has it open. Collective.
  template <class Change>
  void changeLayout(Change apply) {
    world.guard([&] {
      if (layout) apply(*layout);
    });
  }

  /// Takes the next `rows` of this rank's block. Returns their offset in the file and their size.
  std::pair<std::int64_t, std::size_t> claim(Dataset dataset, std::int64_t rows) {
    Block& block = blocks.at(static_cast<std::size_t>(dataset));
    require(rows >= 0 && rows <= block.rowsLeft, "{} has room for {} more rows, not {}", block.name, block.rowsLeft,
            rows);
    block.rowsLeft -= rows;
    return {std::exchange(block.next, block.next + rows * block.rowBytes), rows * block.rowBytes};
  }

  comm::Communicator& world;
  StagedFile staged;
  std::optional<Hdf5Layout> layout;
  std::optional<Shards> shards;
  std::vector<Block> blocks;
  std::int64_t dataBytes = 0;
};

OutputFile::OutputFile(comm::Communicator& world, const std::string& path, const OutputOptions& options) {
  world.guard([&] {
    state_ = std::make_unique<State>(world, path, options);
    state_->staged.requireRoom(1);  // a disk that is already full fails here, not inside HDF5
    if (world.rank() == 0) state_->layout.emplace(state_->staged.temporaryPath(), path);
    setAttribute("/", "format_version", kFormatVersion);
    setAttribute("/", "kith_version", KITH_VERSION);
    if (options.shards) {
      setAttribute("/", kShardsAttribute, state_->shards.emplace(world, state_->staged, options.sync).folderName());
    }
  });
}

OutputFile::~OutputFile() = default;

double OutputFile::freeBytes() const { return state_->staged.freeBytes(); }

bool OutputFile::isPublished() const noexcept { return state_->staged.isPublished(); }

void OutputFile::createGroup(const std::string& name) {
  state_->changeLayout([&](Hdf5Layout& layout) { layout.createGroup(name); });
}

void OutputFile::setAttribute(const std::string& object, const std::string& name, const Attribute& value) {
  state_->changeLayout([&](Hdf5Layout& layout) { layout.setAttribute(object, name, value); });
}

void OutputFile::setAttributes(const std::string& object, const std::map<std::string, Attribute>& values) {
  state_->changeLayout([&](Hdf5Layout& layout) {
    for (const auto& [name, value] : values) layout.setAttribute(object, name, value);
  });
}

void OutputFile::edit(const std::function<void(std::int64_t file)>& change) {
  state_->changeLayout([&](Hdf5Layout& layout) { layout.edit(change); });
}

bool OutputFile::isFirstRank() const { return state_->world.rank() == 0; }

OutputFile::Dataset OutputFile::createDataset(const std::string& name, DatasetType type, std::int64_t rows,
                                              std::int64_t columns) {
  return createDataset(name, RowFormat::of(type, columns), rows);
}

OutputFile::Dataset OutputFile::createDataset(const std::string& name, const RowFormat& format, std::int64_t rows) {
  State& state = *state_;
  comm::Communicator& world = state.world;
  return world.guard([&] {
    const std::int64_t columns = format.extents.empty() ? kFlat : format.extents[0];
    require(rows >= 0 && columns >= 0, "the dataset {} cannot have {} rows of {}", name, rows, columns);
    const auto* type = std::get_if<DatasetType>(&format.type);
    world.requireSame(fmt::format("the dataset {} of type {} and width {}", name,
                                  type != nullptr ? static_cast<int>(*type) : -format.bytes, columns));
    const std::vector<std::int64_t> starts = world.offsets(rows);
    const Hdf5Layout::Shape shape{format, starts.back()};
    State::Block block{name, format.bytes, rows};
    if (state.shards) {
      state.shards->piece().createDataset(name, format, rows);
      state.changeLayout([&](Hdf5Layout& layout) {
        std::vector<std::string> pieces(world.size());
        for (int rank = 0; rank < world.size(); ++rank) pieces[rank] = state.shards->pieceName(rank);
        layout.join(name, shape, starts, pieces);
      });
    } else {
      state.staged.requireRoom(state.dataBytes += shape.rows * block.rowBytes);
      block.next = world.max(state.layout ? state.layout->allocate(name, shape) : 0);
      block.next += starts[world.rank()] * block.rowBytes;
    }
    state.blocks.push_back(block);
    return static_cast<Dataset>(state.blocks.size() - 1);
  });
}

void OutputFile::append(Dataset dataset, const void* values, std::int64_t rows) {
  state_->world.guard([&] {
    const auto [offset, bytes] = state_->claim(dataset, rows);
    if (state_->shards) return state_->shards->piece().append(dataset, values, rows);
    state_->staged.writeAt(offset, {static_cast<const std::byte*>(values), bytes});
  });
}

void OutputFile::startAppending(Dataset dataset, const Array& rows) {
  state_->world.guard([&] {
    const auto [offset, bytes] = state_->claim(dataset, rows.rows());
    if (state_->shards) return state_->shards->piece().startAppending(dataset, rows);
    state_->staged.startWriting(offset, {static_cast<const std::byte*>(rows.data()), bytes}, rows.owner());
  });
}

void OutputFile::awaitWrites() {
  state_->world.guard([&] {
    if (state_->shards) return state_->shards->piece().awaitWrites();
    state_->staged.awaitWrites();
  });
}

void OutputFile::commit() {
  State& state = *state_;
  state.world.guard([&] {
    for (const State::Block& block : state.blocks) {
      require(block.rowsLeft == 0, "{} lacks {} of its rows", block.name, block.rowsLeft);
    }
    if (state.shards) state.shards->commit();
    state.staged.awaitWrites();
    state.changeLayout([&](Hdf5Layout& layout) { layout.close(); });

    const bool first = state.world.rank() == 0;
    const std::string folder = state.world.broadcast(first ? shardsOf(state.staged.path()) : "", 0);
    TemporaryPath earlierShards;
    if (!folder.empty()) earlierShards.adopt(folder, {.shards = true, .only_if = [&] { return isPublished(); }});
    state.staged.commit();
    if (state.shards) state.shards->keep();
    if (first && !folder.empty()) earlierShards.remove();
    state.world.agree();
  });
}

}  // namespace kith::io
