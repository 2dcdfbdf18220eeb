#include "io/snapshot/metadata.hpp"

#include <cmath>
#include <filesystem>
#include <set>
#include <tuple>

#include "io/snapshot/formats/formats.hpp"

namespace kith::io {
namespace {

/// Serialises values or, if it is made from bytes, reads them back, so that one list of members serves for both.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string bytes) : bytes_(std::move(bytes)), reading_(true) {}

  const std::string& bytes() const { return bytes_; }

  template <class... Values>
  Archive& operator()(Values&... values) {
    (transfer(values), ...);
    return *this;
  }

 private:
  template <class T>
    requires std::is_trivially_copyable_v<T>
  void transfer(T& value) {
    if (!reading_) bytes_.resize(at_ + sizeof value);
    void* object = &value;
    void* stored = &bytes_[std::exchange(at_, at_ + sizeof value)];
    std::memcpy(reading_ ? object : stored, reading_ ? stored : object, sizeof value);
  }

  template <class Sequence>
    requires requires(Sequence sequence) { sequence.resize(0); }
  void transfer(Sequence& sequence) {
    std::size_t size = sequence.size();
    transfer(size);
    sequence.resize(size);
    for (auto& item : sequence) transfer(item);
  }

  void transfer(StoredField& field) { (*this)(field.name, field.type, field.width, field.scalar, field.rows); }

  std::string bytes_;
  std::size_t at_ = 0;
  bool reading_ = false;
};

/// What some consecutive pieces hold.
struct PieceContents {
  std::vector<Header> headers;
  std::vector<StoredField> fields;
  std::vector<std::string> notices;
  std::vector<std::string> sources;

  void add(const PieceContents& later) {
    headers.insert(headers.end(), later.headers.begin(), later.headers.end());
    sources.insert(sources.end(), later.sources.begin(), later.sources.end());
    for (const std::string& notice : later.notices) {
      if (std::ranges::count(notices, notice) == 0) notices.push_back(notice);
    }
    for (const StoredField& field : later.fields) add(field);
  }

  void add(const StoredField& field) {
    const auto known = std::ranges::find_if(fields, [&](const StoredField& other) {
      return other.type == field.type && other.width == field.width && other.name == field.name;
    });
    if (known == fields.end()) return fields.push_back(field);
    if (field.rows > 0) known->scalar = known->rows > 0 ? commonScalar(known->scalar, field.scalar) : field.scalar;
    known->rows += field.rows;
  }
};

PieceContents contentsOf(const Piece& piece) {
  PieceContents contents{{piece.header}, piece.fields, piece.notices, piece.sources};
  for (int type = 0; type < kMaxTypes; ++type) {
    const std::int64_t count = piece.header.counts[type];
    if (count > 0 && piece.header.mass_table[type] != 0) contents.add({kMasses, type, 1, Scalar::float64, count});
  }
  return contents;
}

Location locateOnFirstRank(comm::Communicator& comm, const std::string& name) {
  Location location = comm.rank() == 0 ? locate(name) : Location{};
  const auto members = [&](Archive archive) {
    return archive(location.format, location.pieces, location.dataset).bytes();
  };
  members(Archive(comm.broadcast(members({}), 0)));
  return location;
}

PieceContents gatherContents(comm::Communicator& comm, const Metadata& metadata) {
  const std::vector<std::string>& paths = metadata.location.pieces;
  const Rows share = shareOf(std::ssize(paths), comm);
  PieceContents mine;
  for (std::int64_t piece = share.first; piece < share.end(); ++piece) {
    if (std::error_code error; !std::filesystem::exists(paths[piece], error) && !error) {
      refuse(paths[piece], "this piece of the snapshot, which has {} files, is missing", paths.size());
    }
    mine.add(contentsOf(*metadata.open(piece, {.full = true})));
  }

  const auto members = [](Archive archive, PieceContents& contents) {
    return archive(contents.headers, contents.fields, contents.notices, contents.sources).bytes();
  };
  // Rank 0 merges the results, so that the others receive each field once and not once from every rank.
  const std::string bytes = members({}, mine);
  PieceContents all;
  for (const auto& [rank, letter] : comm.deliver<char>({{0, {bytes.begin(), bytes.end()}}})) {
    members(Archive(std::string(letter.begin(), letter.end())), mine);
    all.add(mine);
  }
  members(Archive(comm.broadcast(members({}, all), 0)), all);
  return all;
}

void requireOneSnapshot(const Metadata& metadata) {
  const Header& first = metadata.headers[0];
  for (std::size_t piece = 1; piece < metadata.headers.size(); ++piece) {
    const Header& header = metadata.headers[piece];
    const char* difference = nullptr;
    if (header.simulation.box != first.simulation.box) difference = "box";
    if (header.simulation.time != first.simulation.time) difference = "time";
    if (header.pieces != first.pieces) difference = "number of files";
    if (header.format != first.format) difference = "format";
    if (difference == nullptr) continue;
    refuse(metadata.location.pieces[piece], "not of the same snapshot as {}: its {} differs",
           metadata.location.pieces[0], difference);
  }
}

/// Headers often hold no totals, or rubbish, so a total that disagrees with the data only gets a notice. It is an error
/// if every piece claims over 2^32 particles and so many pieces could hold them: then billions are really missing.
void checkTotal(const Metadata& metadata, int type, Description& description) {
  const std::int64_t held = description.counts[type];
  const auto wrong = std::ranges::find_if(
      metadata.headers, [&](const Header& header) { return header.totals[type] != 0 && header.totals[type] != held; });
  if (wrong == metadata.headers.end()) return;
  const std::int64_t total = wrong->totals[type];
  const std::int64_t highWord = total >> 32;
  const std::string disagreement =
      fmt::format("the header gives a total of {} particles of type {}, but the snapshot holds {}", total, type, held);
  const bool unanimous =
      std::ranges::all_of(metadata.headers, [&](const Header& header) { return header.totals[type] == total; });
  if (unanimous && held > 0 && total > held && highWord > 0 && highWord <= std::ssize(metadata.headers)) {
    refuse(metadata.location.pieces[0], "{}", disagreement);
  }
  description.notices.push_back(disagreement);
}

void describeTypes(const Metadata& metadata, Description& description) {
  const int types = std::ranges::max(metadata.headers, {}, &Header::types).types;
  description.counts.assign(types, 0);
  description.mass_table.assign(types, 0);
  for (int type = 0; type < types; ++type) {
    std::int64_t& count = description.counts[type];
    double& mass = description.mass_table[type];
    bool unwritten = false;
    for (const Header& header : metadata.headers) {
      if (header.counts[type] == 0) continue;
      mass = count == 0 || mass == header.mass_table[type] ? header.mass_table[type] : 0;
      count += header.counts[type];
      unwritten = unwritten || header.unwritten[type];
      if (count > INT64_MAX / (2 * kMaxTypes))
        refuse(metadata.location.pieces[0], "it promises an impossible number of particles");
    }
    description.complete = description.complete && !unwritten;
    if (unwritten) description.notices.push_back(fmt::format("some positions of type {} were never written", type));
    checkTotal(metadata, type, description);
  }
}

void describeFields(const Metadata& metadata, Description& description) {
  const bool empty = description.total() == 0;
  for (const StoredField& stored : metadata.fields) {
    if (stored.rows == 0 && !empty) continue;
    auto field = std::ranges::find(description.fields, stored.name, &FieldInfo::name);
    if (field == description.fields.end())
      field = description.fields.insert(field, {stored.name, stored.width, stored.scalar});
    if (field->width == stored.width && stored.rows == description.counts[stored.type]) {
      field->type = commonScalar(field->type, stored.scalar);
      field->types |= 1U << stored.type;
    }
  }
  const auto positions = std::ranges::find(description.fields, std::string_view(kPositions), &FieldInfo::name);
  if (positions == description.fields.end()) return description.fields.push_back({kPositions, 3, Scalar::float32});
  if (!description.has(kPositions)) refuse(description.files[0], "its particles differ in their number of coordinates");
  description.dimensions = positions->width;
  description.precision = positions->type;
}

/// Units may be stated on the datasets, and then a piece without some kind of particle does not have them all.
const Header& bestInformed(const std::vector<Header>& headers) {
  return *std::ranges::max_element(headers, {}, [](const Header& header) {
    const Units& units = header.simulation.units;
    return std::tuple(units.length_origin, units.mass_origin, units.velocity_origin);
  });
}

void openInvalidAxes(Description& description) {
  for (int axis = 0; axis < max_dimensions; ++axis) {
    double& side = description.box.lengths.at(axis);
    if (axis == 0 && !(side >= 0 && std::isfinite(side))) {
      description.notices.push_back(fmt::format("the box size is {}, and is not used", side));
    }
    if (axis >= description.dimensions || !(side > 0 && std::isfinite(side))) side = 0;
  }
}

}  // namespace

std::shared_ptr<const Piece> Metadata::open(std::size_t piece, const Inspection& inspection) const {
  if (table) return table;
  return openPiece(location.pieces[piece], inspection);
}

Metadata readMetadata(comm::Communicator& comm, const std::string& name, const OpenOptions& options,
                      Description& description) {
  Metadata result{locateOnFirstRank(comm, name)};
  const auto& [format, pieces, dataset] = result.location;
  if (isTable(format)) result.table = openTable(comm, format, pieces[0], dataset, options);

  PieceContents contents = gatherContents(comm, result);
  result.headers = std::move(contents.headers);
  result.fields = std::move(contents.fields);
  requireOneSnapshot(result);

  static_cast<Simulation&>(description) = bestInformed(result.headers).simulation;
  description.format = format;
  description.files = pieces;
  description.notices = std::move(contents.notices);
  if (description.code != Code::unknown) description.number = snapshotNumber(pieces[0]);
  describeTypes(result, description);
  describeFields(result, description);
  openInvalidAxes(description);
  description.volume = volumeOf(description.box);

  std::set<std::string> seen;
  std::erase_if(contents.sources, [&](const std::string& source) { return !seen.insert(source).second; });
  const Rows share = shareOf(std::ssize(contents.sources), comm);
  for (std::int64_t source = share.first; source < share.end(); ++source)
    checkSource(pieces[0], contents.sources[source]);
  description.files.insert(description.files.end(), contents.sources.begin(), contents.sources.end());
  return result;
}

}  // namespace kith::io
