#include "io/copy/snapshot_copy.hpp"

#include <algorithm>
#include <cmath>

#include "io/arrays/redistribute.hpp"
#include "io/copy/source.hpp"
#include "io/output/labels.hpp"
#include "io/snapshot/formats/formats.hpp"
#include "support/environment.hpp"

namespace kith::io {
namespace {

constexpr double kBlockBytes = 32 << 20;
constexpr double kLeastBatchBytes = 64 << 20;
constexpr double kBatchBytesPerRow = 32;  // a position in double precision takes one batch

std::unique_ptr<CopySource> sourceOf(const Description& snapshot) {
#if KITH_HAS_HDF5
  if (snapshot.format == Format::gadget_hdf5) return hdf5Source(snapshot);
#endif
  return binarySource(snapshot);
}

/// This rank's share of the listed rows that lie in `range`, counted from its start. Collective.
Array rowsWithin(comm::Communicator& world, const std::vector<Array>& lists, Rows range) {
  const auto inside = [&](std::int64_t row) { return row >= range.first && row < range.end(); };
  std::vector<Array> chosen;
  for (const Array& list : lists) {
    const auto all = list.as<const std::int64_t>();
    auto to =
        chosen.emplace_back(hostArray(std::ranges::count_if(all, inside), 1, Scalar::int64)).as<std::int64_t>().begin();
    for (const std::int64_t row : all) {
      if (inside(row)) *to++ = row - range.first;
    }
  }
  return spreadEvenly(world, chosen);
}

class Copy {
 public:
  Copy(comm::Communicator& world, const Description& snapshot, OutputFile& file)
      : world_(world), snapshot_(snapshot), file_(file), source_(sourceOf(snapshot)) {
    // The sources of a virtual file follow it among the files, and are no pieces.
    const Rows share = shareOf(openPiece(snapshot.files[0])->header.pieces, world);
    std::vector<ByType<std::int64_t>> mine;
    for (std::int64_t piece = share.first; piece < share.end(); ++piece) {
      mine.push_back(source_->countsIn(snapshot.files[piece]));
    }
    pieceCounts_ = world.allGatherUneven<ByType<std::int64_t>>(mine);
  }

  std::vector<std::string> write(const CopyOptions& options) {
    ByType<std::int64_t> written{};
    for (int type = 0; type < kMaxTypes; ++type) {
      if (const Rows stored = rowsOfType(snapshot_, type); stored.count > 0) {
        const Array rows = rowsWithin(world_, options.rows, stored);
        written[type] = writeType(type, rows);
        if (!snapshot_.has(kIds, {type})) writeRowsAsIds(type, rows, stored.first);
      } else if (options.unplaced_types && totalOf(type) > 0) {
        written[type] = writeType(type, numbered(shareOf(totalOf(type), world_)));
      }
    }
    source_->writeMetadata(file_, written);
    return notices_;
  }

 private:
  std::int64_t totalOf(int type) const {
    std::int64_t total = 0;
    for (const ByType<std::int64_t>& counts : pieceCounts_) total += counts[type];
    return total;
  }

  /// Returns the number of particles that all ranks wrote.
  std::int64_t writeType(int type, const Array& rows) {
    const auto holder = std::ranges::find_if(pieceCounts_, [&](const auto& counts) { return counts[type] > 0; });
    if (holder == pieceCounts_.end()) refuse(snapshot_.files[0], "the file changed while it was being read");
    const std::string& piece = snapshot_.files[holder - pieceCounts_.begin()];
    const std::vector<CopiedField> fields = source_->fieldsOf(type, piece, (*holder)[type], notices_);

    std::int64_t widest = 1;
    for (const CopiedField& field : fields) widest = std::max(widest, field.format.bytes);
    const auto mostRows = static_cast<double>(world_.max(rows.rows()));
    const double room = environmentNumber("KITH_BATCH_BYTES", std::max(kLeastBatchBytes, kBatchBytesPerRow * mostRows));
    const std::int64_t blockBytes = world_.min(static_cast<std::int64_t>(std::min(room, kBlockBytes)));
    const auto fetcherOf = [&](Rows part) {
      const auto wanted = rows.as<const std::int64_t>().subspan(part.first, part.count);
      return RowFetcher(world_, totalOf(type), wanted, std::max<std::int64_t>(blockBytes / widest, 1));
    };

    const RowFetcher ofAllRows = fetcherOf({0, rows.rows()});
    for (const CopiedField& field : fields) {
      const OutputFile::Dataset dataset = file_.createDataset(datasetOf(type, field.name), field.format, rows.rows());
      const auto append = [&](const RowFetcher& fetcher, std::int64_t count) {
        const auto reader = [&](Rows range, std::byte* into) { read(type, field, range, into); };
        file_.append(dataset, fetcher.fetch(field.format.bytes, reader).data(), count);
      };
      const double needed = std::ceil(mostRows * static_cast<double>(field.format.bytes) / room);
      const std::int64_t batches = world_.max(static_cast<std::int64_t>(std::min(needed, mostRows)));
      if (batches == 1) append(ofAllRows, rows.rows());
      for (int batch = 0; batches > 1 && batch < batches; ++batch) {
        const Rows part = shareOf(rows.rows(), batch, static_cast<int>(batches));
        append(fetcherOf(part), part.count);
      }
    }
    source_->describe(file_, type, piece, fields);
    return world_.sum(rows.rows());
  }

  /// `rows` count the particles of the type through all pieces.
  void read(int type, const CopiedField& field, Rows rows, std::byte* into) const {
    Rows held;
    for (std::size_t piece = 0; piece < pieceCounts_.size(); ++piece) {
      held = {held.end(), pieceCounts_[piece][type]};
      const Rows part = rows.overlap(held);
      if (part.count == 0) continue;
      const std::string& path = snapshot_.files[piece];
      std::byte* const target = into + (part.first - rows.first) * field.format.bytes;
      namingFile(path, [&] { source_->read(path, type, field, {part.first - held.first, part.count}, target); });
    }
  }

  void writeRowsAsIds(int type, const Array& rows, std::int64_t firstRow) {
    for (std::int64_t& row : rows.as<std::int64_t>()) row += firstRow;
    const std::string name = datasetOf(type, kIdDataset);
    file_.append(file_.createDataset(name, DatasetType::uint64, rows.rows()), rows.data(), rows.rows());
    label(file_, name, snapshot_, kNumber, "The particle's row in the input, which has no ids");
  }

  comm::Communicator& world_;
  const Description& snapshot_;
  OutputFile& file_;
  std::unique_ptr<CopySource> source_;
  std::vector<ByType<std::int64_t>> pieceCounts_;
  std::vector<std::string> notices_;
};

}  // namespace

std::string datasetOf(int type, const std::string& field) {
  return fmt::format("/PartType{}{}{}", type, field.empty() ? "" : "/", field);
}

void requireCopyable(const Description& snapshot) {
  require(!isTable(snapshot.format),
          "{} is a table of points, and only the particles of a snapshot can be written anew; choose a group's rows "
          "with the catalogue's /Particles/GroupIndex",
          snapshot.files[0]);
}

std::vector<std::string> copySnapshot(comm::Communicator& world, const Description& snapshot,
                                      const CopyOptions& options, OutputFile& file) {
  return world.guard([&] {
    requireCopyable(snapshot);
    return Copy(world, snapshot, file).write(options);
  });
}

}  // namespace kith::io
