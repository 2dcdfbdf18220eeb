#include "io/catalogue/stored_catalogue.hpp"

#include <cmath>
#include <filesystem>
#include <numeric>

#include "io/catalogue/locate_catalogues.hpp"

namespace kith::io {
namespace {

constexpr std::array kListings{Listing::groups, Listing::subhaloes, Listing::members, Listing::particles};

std::string pathOfColumn(Listing listing, std::string_view column) {
  return fmt::format("{}/{}", pathOf(listing), column);
}

/// The dataset whose length is that of the table.
std::string keyDatasetOf(Listing listing) {
  if (listing == Listing::particles) return pathOfColumn(listing, "GroupIndex");
  return pathOfColumn(listing, listing == Listing::members ? "ID" : columnOf(listing, "Len"));
}

}  // namespace

const char* pathOf(Listing listing) {
  return std::array{"/Group", "/Subhalo", "/IDs", "/Particles"}.at(static_cast<std::size_t>(listing));
}

const char* nounOf(Listing listing) {
  return std::array{"group", "subhalo", "member", "particle"}.at(static_cast<std::size_t>(listing));
}

std::string columnOf(Listing haloes, std::string_view quantity) {
  return fmt::format("{}{}", haloes == Listing::groups ? "Group" : "Subhalo", quantity);
}

StoredCatalogue::StoredCatalogue(comm::Communicator& world, const std::string& name) {
  world.guard([&] {
    world.requireSame("the catalogue " + name);
    const std::string first = world.broadcast(world.rank() == 0 ? requireCatalogueAt(name) : "", 0);
    if (std::error_code error; !std::filesystem::exists(first, error) && !error) {
      refuse(first, "this piece of the catalogue is missing");
    }
    pieces_ = piecesOfCatalogue(first);
    readHeader();
    countRows(world);
    listColumns();
  });
}

void StoredCatalogue::readHeader() {
  const InputFile file(path());
  const double version = file.attributes("/").number("format_version").value_or(0);
  if (!(version >= 0 && version <= kFormatVersion)) {
    refuse(path(), "it has format version {}, and this Kith reads up to {}; use a later one", version, kFormatVersion);
  }
  formatVersion_ = static_cast<std::int64_t>(version);
  header_ = file.attributes("/Header");
  parameters_ = file.attributes("/Parameters");
  simulation_ = file.simulation();
  hasSubhaloes_ = file.dataset(keyDatasetOf(Listing::subhaloes)) || file.attributes("/Config").contains("SUBFIND");
  if (formatVersion_ == 0) return;

  simulation_.code = Code::unknown;
  if (parameters_.number("comoving") == 0 && simulation_.redshift == 0) {
    simulation_.comoving = false;  // though its time is close to 1
    simulation_.scale_factor = 1;
  }
  // The header's box may be a stand-in, and in format 1 it has only the length in x.
  if (const std::vector<double> box = parameters_.numbers("box"); !box.empty() && box.size() <= max_dimensions) {
    simulation_.box = Box::open();
    std::ranges::copy(box, simulation_.box.lengths.begin());
  }
  const std::string standIns = parameters_.text("stand_ins");
  if (standIns.find("Omega0") != std::string::npos) simulation_.cosmology.omega_matter = 0;
  if (standIns.find("HubbleParam") != std::string::npos) simulation_.cosmology.hubble = 0;
}

void StoredCatalogue::countRows(comm::Communicator& world) {
  const Rows share = shareOf(std::ssize(pieces_), world);
  std::vector<std::int64_t> counts;
  for (const std::string& piece : std::span(pieces_).subspan(share.first, share.count)) {
    if (std::error_code error; !std::filesystem::exists(piece, error) && !error) {
      refuse(piece, "this piece of the catalogue, which has {} files, is missing", pieces_.size());
    }
    const InputFile file(piece);
    const AttributeMap header = file.attributes("/Header");
    for (const char* name : {"Time", "NumFiles", "Ngroups_Total"}) {
      if (header.numbers(name) == header_.numbers(name)) continue;
      refuse(piece, "not of the same catalogue as {}: its {} differs", path(), name);
    }
    for (const Listing listing : kListings) {
      counts.push_back(file.dataset(keyDatasetOf(listing)).value_or(DatasetInfo{}).rows);
    }
  }
  counts = world.allGatherUneven<std::int64_t>(counts);
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    std::vector<std::int64_t>& starts = tables_[table].starts = {0};
    for (std::size_t at = table; at < counts.size(); at += tables_.size()) starts.push_back(starts.back() + counts[at]);
  }
  const auto groups = static_cast<double>(count(Listing::groups));
  if (const double promised = header_.number("Ngroups_Total").value_or(groups); promised != groups) {
    refuse(path(), "its header promises {} groups, but /Group/GroupLen has {}", promised, groups);
  }
}

const std::string& StoredCatalogue::firstPieceWith(Listing listing) const {
  const std::vector<std::int64_t>& starts = tableOf(listing).starts;
  return count(listing) == 0 ? path() : pieces_[std::ranges::upper_bound(starts, 0) - starts.begin() - 1];
}

void StoredCatalogue::listColumns() {
  for (const Listing listing : kListings) {
    const InputFile file(firstPieceWith(listing));
    const std::int64_t rows = file.dataset(keyDatasetOf(listing)).value_or(DatasetInfo{}).rows;
    for (DatasetInfo& column : file.datasets(pathOf(listing))) {
      if (std::exchange(column.rows, count(listing)) != rows) continue;
      tables_.at(static_cast<std::size_t>(listing)).columns.push_back(column);
    }
  }
  hasSubhaloes_ = hasSubhaloes_ || count(Listing::subhaloes) > 0;
  for (int axis = 0; axis < max_dimensions; ++axis) {
    double& side = simulation_.box.lengths.at(axis);
    if (axis >= dimensions() || !(side > 0 && std::isfinite(side))) side = 0;
  }
}

std::vector<std::string> StoredCatalogue::files() const {
  std::vector<std::string> all = pieces_;
  if (count(Listing::groups) == 0) return all;
  const InputFile file(firstPieceWith(Listing::groups));
  for (std::string& shard : file.sources(keyDatasetOf(Listing::groups))) all.push_back(std::move(shard));
  return all;
}

int StoredCatalogue::dimensions() const {
  const DatasetInfo* const positions = find(Listing::groups, "GroupPos");
  return positions != nullptr ? std::min(positions->width, max_dimensions) : 3;
}

const DatasetInfo* StoredCatalogue::find(Listing listing, std::string_view column) const {
  const auto found = std::ranges::find(columns(listing), column, &DatasetInfo::name);
  return found != columns(listing).end() ? &*found : nullptr;
}

void StoredCatalogue::requireMembers() const {
  if (hasMembers()) return;
  refuse(path(), "this catalogue has no member list, /IDs/ID; {}",
         formatVersion_ > 0 ? "make it again without --no-members" : "make one that has with 'kith fof'");
}

bool StoredCatalogue::idsAreRows() const {
  return parameters_.number("ids_are_rows") == 1 || parameters_.text("ids") == "none";
}

void StoredCatalogue::read(Listing listing, const std::string& column, Rows rows, const Target& target) const {
  const std::vector<std::int64_t>& starts = tableOf(listing).starts;
  for (std::size_t piece = 0; piece < pieces_.size(); ++piece) {
    const Rows part = rows.overlap({starts[piece], starts[piece + 1] - starts[piece]});
    if (part.count == 0) continue;
    InputFile(pieces_[piece])
        .read(pathOfColumn(listing, column), {part.first - starts[piece], part.count},
              target.from(part.first - rows.first));
  }
}

/// Gadget has no column of offsets into the member list. Its offsets by type add up to them.
std::vector<std::int64_t> StoredCatalogue::offsets(Listing haloes, Rows rows,
                                                   const std::vector<std::int64_t>& lengths) const {
  if (const std::string name = columnOf(haloes, "Offset"); find(haloes, name) != nullptr) {
    return values<std::int64_t>(haloes, name, rows);
  }
  std::vector<std::int64_t> result(rows.count);
  if (const DatasetInfo* const byType = find(haloes, columnOf(haloes, "OffsetType"))) {
    const std::vector<std::int64_t> parts = values<std::int64_t>(haloes, byType->name, rows);
    for (std::size_t i = 0; i < parts.size(); ++i) result[i / byType->width] += parts[i];
    return result;
  }
  if (haloes == Listing::subhaloes) {
    refuse(path(), "it does not say where each subhalo's members are: there is no SubhaloOffset or SubhaloOffsetType");
  }
  // AREPO has neither, and lists one group after another.
  constexpr std::int64_t kBlockRows = 1 << 20;
  std::int64_t before = 0;
  for (std::int64_t first = 0; first < rows.first; first += kBlockRows) {
    const auto block = values<std::int64_t>(haloes, "GroupLen", {first, std::min(kBlockRows, rows.first - first)});
    before = std::reduce(block.begin(), block.end(), before);
  }
  std::exclusive_scan(lengths.begin(), lengths.end(), result.begin(), before);
  return result;
}

std::vector<Rows> StoredCatalogue::memberRows(Listing haloes, Rows rows) const {
  if (rows.count == 0) return {};
  requireMembers();
  const std::vector<std::int64_t> lengths = values<std::int64_t>(haloes, columnOf(haloes, "Len"), rows);
  const std::vector<std::int64_t> starts = offsets(haloes, rows, lengths);
  std::vector<Rows> result(rows.count);
  for (std::int64_t i = 0; i < rows.count; ++i) {
    result[i] = {starts[i], lengths[i]};
    if (starts[i] >= 0 && lengths[i] >= 0 && lengths[i] <= count(Listing::members) - starts[i]) continue;
    refuse(path(), "{} {} has {} members from row {} of /IDs/ID, which has {} rows", nounOf(haloes), rows.first + i,
           lengths[i], starts[i], count(Listing::members));
  }
  return result;
}

std::vector<std::int64_t> StoredCatalogue::groupsOf(Rows subhaloes) const {
  const char* const name = find(Listing::subhaloes, "SubhaloGrNr") != nullptr ? "SubhaloGrNr" : "SubhaloGroupNr";
  std::vector<std::int64_t> groups = values<std::int64_t>(Listing::subhaloes, name, subhaloes);
  if (!groups.empty() &&
      (!std::ranges::is_sorted(groups) || groups.front() < 0 || groups.back() >= count(Listing::groups))) {
    refuse(path(), "{} must ascend, and stay within the {} groups", name, count(Listing::groups));
  }
  return groups;
}

}  // namespace kith::io
