#include "io/catalogue/read_catalogue.hpp"

#include "io/catalogue/stored_catalogue.hpp"

namespace kith::io {
namespace {

Array readShare(comm::Communicator& world, const StoredCatalogue& catalogue, Listing listing, const DatasetInfo& column,
                Scalar type) {
  const Rows share = shareOf(catalogue.count(listing), world);
  Array values = hostArray(share.count, column.width, type);
  catalogue.read(listing, column.name, share,
                 {column.name, column.width, type, values.data(), world.hostShare().threads});
  return values;
}

HaloTable readHaloes(comm::Communicator& world, const StoredCatalogue& catalogue, Listing haloes) {
  HaloTable table;
  for (const DatasetInfo& column : catalogue.columns(haloes)) {
    const Scalar type = isReal(column.stored.scalar()) ? Scalar::float64 : column.stored.scalar();
    table.push_back(columnNamed(column.name, readShare(world, catalogue, haloes, column, type)));
    table.back().scalar = column.flat;
  }
  // Gadget writes no datasets for an empty table, and no offsets into the member list.
  const auto supply = [&](const char* quantity, const Array& values) {
    const std::string name = columnOf(haloes, quantity);
    if (findColumn(table, name) == nullptr) table.push_back(columnNamed(name, values));
  };
  if (catalogue.count(haloes) == 0) {
    supply("Len", hostArray(0, 1, Scalar::int64));
    supply("Mass", hostArray(0, 1, Scalar::float64));
    supply("Pos", hostArray(0, catalogue.dimensions(), Scalar::float64));
  }
  if (catalogue.hasMembers() && catalogue.find(haloes, columnOf(haloes, "Offset")) == nullptr) {
    const std::vector<Rows> members = catalogue.memberRows(haloes, shareOf(catalogue.count(haloes), world));
    const Array offsets = hostArray(std::ssize(members), 1, Scalar::int64);
    std::ranges::transform(members, offsets.as<std::int64_t>().begin(), &Rows::first);
    supply("Offset", offsets);
  }
  return table;
}

Array readList(comm::Communicator& world, const StoredCatalogue& catalogue, Listing listing, const char* name) {
  const DatasetInfo* const column = catalogue.find(listing, name);
  return column != nullptr ? readShare(world, catalogue, listing, *column, Scalar::int64) : Array();
}

}  // namespace

CatalogueContents readCatalogue(comm::Communicator& world, const std::string& name, bool members) {
  return world.guard([&] {
    const StoredCatalogue catalogue(world, name);
    CatalogueContents contents{.groups = readHaloes(world, catalogue, Listing::groups),
                               .simulation = catalogue.simulation(),
                               .parameters = catalogue.parameters()};
    if (findColumn(contents.groups, "GroupPos") == nullptr) refuse(catalogue.path(), "it has no positions, GroupPos");
    if (catalogue.hasSubhaloes()) contents.subhaloes = readHaloes(world, catalogue, Listing::subhaloes);
    if (members) {
      contents.member_ids = readList(world, catalogue, Listing::members, "ID");
      contents.group_indices = readList(world, catalogue, Listing::particles, "GroupIndex");
    }
    return contents;
  });
}

}  // namespace kith::io
