// The groups or subhaloes of a catalogue, as a table of points.
#include "io/catalogue/stored_catalogue.hpp"
#include "io/snapshot/formats/formats.hpp"

namespace kith::io {
namespace {

class CataloguePoints final : public Piece {
 public:
  CataloguePoints(comm::Communicator& comm, const std::string& path, const std::string& table)
      : catalogue_(comm, path), haloes_(table == pathOf(Listing::subhaloes) ? Listing::subhaloes : Listing::groups) {
    if (haloes_ == Listing::subhaloes && !catalogue_.hasSubhaloes()) {
      refuse(path, "this catalogue has no subhaloes; make it with 'kith fof --subhaloes'");
    }
    if (table.empty() && catalogue_.count(Listing::subhaloes) > 0) {
      notices.emplace_back("the points are the catalogue's groups; end its name in :/Subhalo for the subhaloes");
    }
    const std::int64_t rows = catalogue_.count(haloes_);
    header.format = haloes_ == Listing::groups ? Format::groups : Format::subhaloes;
    header.simulation = catalogue_.simulation();
    header.simulation.velocity_exponent = haloes_ == Listing::groups ? -1 : 0;
    header.counts[kDarkMatter] = rows;
    if (comm.rank() == 0) sources = catalogue_.files();
    std::erase(sources, path);

    for (const auto& [field, quantity] : {std::pair{kPositions, "Pos"}, {kMasses, "Mass"}, {kVelocities, "Vel"}}) {
      if (const DatasetInfo* const column = catalogue_.find(haloes_, columnOf(haloes_, quantity))) add(field, *column);
    }
    const bool placed = indexOf(kPositions, kDarkMatter) == 0 && !fields.empty() && fields[0].width <= max_dimensions;
    if (!placed && rows > 0) refuse(path, "it has no positions, {}", columnOf(haloes_, "Pos"));
    for (const DatasetInfo& column : catalogue_.columns(haloes_)) add(column.name, column);
  }

  void read(int type, Rows rows, std::span<const Target> targets) const override {
    for (const Target& target : targets)
      catalogue_.read(haloes_, columns_.at(indexOf(target.field, type)), rows, target);
  }

 private:
  void add(const std::string& field, const DatasetInfo& column) {
    fields.push_back({field, kDarkMatter, column.width, scalarFor(field, column.stored), column.rows});
    columns_.push_back(column.name);
  }

  StoredCatalogue catalogue_;
  Listing haloes_;
  std::vector<std::string> columns_;  ///< For each of `fields`.
};

}  // namespace

std::unique_ptr<Piece> openCatalogue(comm::Communicator& comm, const std::string& path, const std::string& table) {
  return std::make_unique<CataloguePoints>(comm, path, table);
}

}  // namespace kith::io
