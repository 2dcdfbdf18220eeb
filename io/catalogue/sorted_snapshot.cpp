#include "io/catalogue/sorted_snapshot.hpp"

#include <algorithm>

#include "io/arrays/host_arrays.hpp"
#include "io/arrays/look_up.hpp"
#include "io/copy/snapshot_copy.hpp"
#include "io/snapshot/formats/formats.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

/// The rows of one type's particles that are in no group. `indices` are this rank's share of their group indices, and
/// belong to the rows from `first` on.
Array rowsInNoGroup(std::span<const std::int64_t> indices, std::int64_t first) {
  Array rows = hostArray(std::ranges::count(indices, -1), 1, Scalar::int64);
  auto row = rows.as<std::int64_t>().begin();
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    if (indices[i] == -1) *row++ = first + i;
  }
  return rows;
}

/// For each row, the sum of one column's earlier rows on all ranks.
std::vector<std::int64_t> sumsBefore(comm::Communicator& world, const Array& counts, std::int64_t column) {
  std::vector<std::int64_t> sums(counts.rows());
  const auto values = counts.as<const std::int64_t>();
  std::int64_t sum = 0;
  for (std::int64_t row = 0; row < counts.rows(); ++row) {
    sums[row] = std::exchange(sum, sum + values[row * counts.columns() + column]);
  }
  const std::int64_t onEarlierRanks = world.offsets(sum)[world.rank()];
  for (std::int64_t& each : sums) each += onEarlierRanks;
  return sums;
}

const Array& valuesOf(const HaloTable& table, std::string_view name) {
  const HaloColumn* const column = findColumn(table, name);
  require(column != nullptr, "a sorted snapshot needs the column {}", name);
  return column->values;
}

/// A table of the shape of `model`, whose columns are `make(column)`.
template <class Make>
Array tableOfColumns(const Array& model, Make make) {
  Array table = hostArray(model.rows(), model.columns(), Scalar::int64);
  const auto values = table.as<std::int64_t>();
  for (std::int64_t column = 0; column < model.columns(); ++column) {
    for (std::int64_t row = 0; const std::int64_t value : make(column))
      values[row++ * model.columns() + column] = value;
  }
  return table;
}

}  // namespace

std::vector<std::string> writeSortedSnapshot(comm::Communicator& world, const CatalogueContents& contents,
                                             OutputFile& file) {
  require(contents.origin && contents.origin->member_rows,
          "a sorted snapshot needs a catalogue that was just found, with its members");
  Description snapshot = contents.origin->snapshot;
  if (snapshot.format != Format::gadget_hdf5) {
    // A copy of a binary file gets a new header. It has all axes, even if the search took only some.
    static_cast<Simulation&>(snapshot) = contents.simulation;
    if (snapshot.dimensions != 3 || contents.parameters.contains("columns")) {
      snapshot.box = openPiece(snapshot.files[0])->header.simulation.box;
    }
  }

  CopyOptions options{.rows = {contents.origin->member_rows}, .unplaced_types = true};
  const Rows held{world.offsets(contents.group_indices.rows())[world.rank()], contents.group_indices.rows()};
  Rows indexed;
  for (const int type : snapshot.presentTypes()) {
    const Rows stored = rowsOfType(snapshot, type);
    if (!isChosen(type, contents.origin->member_types)) {
      const Rows share = shareOf(stored.count, world);
      options.rows.push_back(numbered({stored.first + share.first, share.count}));
      continue;
    }
    indexed = {indexed.end(), stored.count};
    const Rows mine = held.overlap(indexed);
    const auto indices = contents.group_indices.as<const std::int64_t>();
    options.rows.push_back(rowsInNoGroup(indices.subspan(mine.count > 0 ? mine.first - held.first : 0, mine.count),
                                         stored.first + mine.first - indexed.first));
  }
  std::vector<std::string> notices = copySnapshot(world, snapshot, options, file);
  if (std::ranges::count(snapshot.fields, "FOFGroupIDs", &FieldInfo::name) > 0) {
    notices.emplace_back(
        "the sorted snapshot keeps the input's FOFGroupIDs, whose groups pynbody prefers to Kith's; "
        "call halos(priority=[\"TNGSubfindHDFCatalogue\"])");
  }
  return notices;
}

void addSnapshotOffsets(comm::Communicator& world, CatalogueContents& contents) {
  const Array ofGroups = valuesOf(contents.groups, "GroupLenType");
  const auto groupStarts = [&](std::int64_t type) { return sumsBefore(world, ofGroups, type); };
  contents.groups.push_back(columnNamed("GroupOffsetType", tableOfColumns(ofGroups, groupStarts)));
  if (contents.subhaloes.empty()) return;

  const Array ofSubhaloes = valuesOf(contents.subhaloes, "SubhaloLenType");
  const auto numbers = valuesOf(contents.subhaloes, "SubhaloGroupNr").as<const std::int64_t>();
  const std::vector groups(numbers.begin(), numbers.end());
  std::vector<std::int64_t> centrals;
  for (std::int64_t row = world.offsets(ofSubhaloes.rows())[world.rank()];
       const std::int64_t rank : valuesOf(contents.subhaloes, "SubhaloRankInGr").as<const std::int64_t>()) {
    centrals.push_back(row++ - rank);
  }
  // A subhalo follows the earlier ones of its group, and the first starts where the group does.
  const auto subhaloStarts = [&](std::int64_t type) {
    std::vector<std::int64_t> starts = sumsBefore(world, ofSubhaloes, type);
    const std::vector<std::int64_t> ofCentral = lookUp(world, starts, centrals);
    const std::vector<std::int64_t> ofGroup = lookUp(world, groupStarts(type), groups);
    for (std::size_t i = 0; i < starts.size(); ++i) starts[i] += ofGroup[i] - ofCentral[i];
    return starts;
  };
  contents.subhaloes.push_back(columnNamed("SubhaloOffsetType", tableOfColumns(ofSubhaloes, subhaloStarts)));
}

}  // namespace kith::io
