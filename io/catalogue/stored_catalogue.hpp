// Reading a catalogue of haloes: Kith's own of any format version, or Gadget's.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "io/hdf5/input_file.hpp"

namespace kith::io {

/// The tables of a catalogue. The member list, and the list of each particle's group, have one column.
enum class Listing { groups, subhaloes, members, particles };

/// "/Group", "/Subhalo", "/IDs" or "/Particles".
const char* pathOf(Listing listing);

/// "group", "subhalo", "member" or "particle".
const char* nounOf(Listing listing);

/// The name of a column that both tables of haloes have: "Len" gives "GroupLen" or "SubhaloLen".
std::string columnOf(Listing haloes, std::string_view quantity);

/// Opening is collective, and reads only metadata. The rest is not collective. Rows count through all pieces.
class StoredCatalogue {
 public:
  /// `name` is a file, any piece, the pieces' stem, or a folder that holds one catalogue.
  StoredCatalogue(comm::Communicator& world, const std::string& name);

  const std::string& path() const { return pieces_.front(); }

  /// Every file with its data, shards included.
  std::vector<std::string> files() const;

  /// 0 if Kith did not write it.
  std::int64_t formatVersion() const { return formatVersion_; }

  /// Without the stand-ins that a folder has for yt.
  const Simulation& simulation() const { return simulation_; }
  int dimensions() const;

  const AttributeMap& parameters() const { return parameters_; }

  std::int64_t count(Listing listing) const { return tableOf(listing).starts.back(); }
  const std::vector<DatasetInfo>& columns(Listing listing) const { return tableOf(listing).columns; }

  /// Null if there is no such column.
  const DatasetInfo* find(Listing listing, std::string_view column) const;

  /// Whether subhaloes were looked for, even if none was found.
  bool hasSubhaloes() const { return hasSubhaloes_; }

  bool hasMembers() const { return count(Listing::members) > 0 || count(Listing::groups) == 0; }

  /// Throws, saying how to get them, unless `hasMembers`.
  void requireMembers() const;

  /// Whether the members' ids are known to be only their rows in the snapshot.
  bool idsAreRows() const;

  /// Reads some rows of a column. Ids of 2^63 and up keep their bits.
  void read(Listing listing, const std::string& column, Rows rows, const Target& target) const;

  /// The same, as values of one type, row after row.
  template <class T>
  std::vector<T> values(Listing listing, const std::string& column, Rows rows) const {
    const DatasetInfo* const found = find(listing, column);
    const int width = found != nullptr ? found->width : 1;
    std::vector<T> result(rows.count * width);
    read(listing, column, rows, {column, width, scalar_of<T>, result.data()});
    return result;
  }

  /// Where the members of each of these haloes are in the member list.
  std::vector<Rows> memberRows(Listing haloes, Rows rows) const;

  /// The group that each of these subhaloes is in.
  std::vector<std::int64_t> groupsOf(Rows subhaloes) const;

 private:
  struct Table {
    std::vector<std::int64_t> starts;  ///< Of each piece's rows, and then the total.
    std::vector<DatasetInfo> columns;
  };

  const Table& tableOf(Listing listing) const { return tables_.at(static_cast<std::size_t>(listing)); }
  const std::string& firstPieceWith(Listing listing) const;
  void readHeader();
  void countRows(comm::Communicator& world);
  void listColumns();
  std::vector<std::int64_t> offsets(Listing haloes, Rows rows, const std::vector<std::int64_t>& lengths) const;

  std::vector<std::string> pieces_;
  std::int64_t formatVersion_ = 0;
  Simulation simulation_;
  AttributeMap header_;
  AttributeMap parameters_;
  bool hasSubhaloes_ = false;
  std::array<Table, 4> tables_;
};

}  // namespace kith::io
