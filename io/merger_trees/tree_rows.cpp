#include "io/merger_trees/tree_rows.hpp"

namespace kith::io {
namespace {

/// Turns each halo's links from numbers in a snapshot into indices in its tree.
void setPointers(comm::Communicator& world, const Forest& forest, int snapshot, const std::vector<Links>& links,
                 std::vector<TreeRow>& rows) {
  std::vector<std::int64_t> targets(rows.size());
  for (std::size_t pointer = 0; pointer < kPointerColumns.size(); ++pointer) {
    const PointerColumn& column = kPointerColumns[pointer];
    std::ranges::transform(links, targets.begin(), column.link);
    const auto places = lookUp(world, forest.places(snapshot + column.step), targets, {kNone, kNone});
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i].pointers[pointer] = static_cast<std::int32_t>(places[i].index);
  }
}

/// A property of these haloes. One of their groups goes to the first subhalo of each, and the others get 0.
std::vector<double> readProperty(const StoredCatalogue& catalogue, Listing haloes, const SharedColumn& property,
                                 Rows share, const std::vector<Links>& links) {
  if (property.table == haloes) return catalogue.values<double>(haloes, property.stored_name, share);
  constexpr std::int64_t kBlockRows = 1 << 20;  // many groups in a row may have no subhalo
  std::vector<double> values(share.count);
  std::vector<double> block;
  Rows held;
  for (std::int64_t i = 0; i < share.count; ++i) {
    if (links[i].first_in_group != share.first + i) continue;
    if (links[i].group >= held.end()) {
      held = {links[i].group, std::min(kBlockRows, links.back().group + 1 - links[i].group)};
      block = catalogue.values<double>(property.table, property.stored_name, held);
    }
    values[i] = block[links[i].group - held.first];
  }
  return values;
}

void setProperties(const Series& series, int snapshot, Rows share, const std::vector<Links>& links,
                   std::vector<TreeRow>& rows) {
  const StoredCatalogue& catalogue = series[snapshot];
  const Listing haloes = series.haloes();
  const auto setIntegers = [&](const std::string& name, std::int64_t TreeRow::* member) {
    const std::vector<std::int64_t> values = catalogue.values<std::int64_t>(haloes, name, share);
    for (std::int64_t i = 0; i < share.count; ++i) rows[i].*member = values[i];
  };
  setIntegers(columnOf(haloes, "Len"), &TreeRow::length);
  if (haveMostBoundIds(series)) setIntegers("SubhaloIDMostbound", &TreeRow::most_bound_id);

  for (const SharedColumn& property : sharedColumns(series)) {
    const std::vector<double> values = readProperty(catalogue, haloes, property, share, links);
    // A group's velocity is stored as the peculiar one times a.
    const double divisor = property.stored_name == "GroupVel" ? catalogue.simulation().scale_factor : 1;
    const int width = property.column.width;
    for (std::size_t i = 0; i < values.size(); ++i) {
      rows[i / width].properties[property.column.first + i % width] = values[i] / divisor;
    }
  }
}

}  // namespace

std::vector<SharedColumn> sharedColumns(const Series& series) {
  std::vector<SharedColumn> shared;
  for (const PropertyColumn& column : kPropertyColumns) {
    const Listing table = column.name == std::string_view(kGroupMassColumn) ? Listing::groups : series.haloes();
    SharedColumn found{column, table, table == Listing::groups ? column.group_name : column.name, Scalar::float32};
    const bool everywhere = std::ranges::all_of(series, [&](const StoredCatalogue& catalogue) {
      if (catalogue.count(series.haloes()) == 0) return true;
      const DatasetInfo* const stored = catalogue.find(table, found.stored_name);
      if (stored != nullptr && stored->stored.real() == Scalar::float64) found.type = Scalar::float64;
      return stored != nullptr && stored->width == column.width;
    });
    if (everywhere && !found.stored_name.empty()) shared.push_back(found);
  }
  return shared;
}

bool haveMostBoundIds(const Series& series) {
  return series.haloes() == Listing::subhaloes && std::ranges::all_of(series, [](const StoredCatalogue& catalogue) {
           return catalogue.count(Listing::subhaloes) == 0 ||
                  catalogue.find(Listing::subhaloes, "SubhaloIDMostbound") != nullptr;
         });
}

std::vector<TreeRow> treeRows(comm::Communicator& world, const Series& series, const Forest& forest, int snapshot,
                              const std::vector<Links>& links) {
  const Rows share = shareOf(series.count(snapshot), world);
  const std::vector<Forest::Place> places = forest.places(snapshot);
  const std::vector<std::int64_t> fileRows = forest.rowsOf(places);
  std::vector<TreeRow> rows(share.count);
  for (std::int64_t i = 0; i < share.count; ++i) {
    rows[i] = {.row = fileRows[i],
               .tree = places[i].tree,
               .number = share.first + i,
               .group = links[i].group,
               .index = static_cast<std::int32_t>(places[i].index),
               .snapshot = snapshot};
  }
  setPointers(world, forest, snapshot, links, rows);
  setProperties(series, snapshot, share, links, rows);
  return rows;
}

}  // namespace kith::io
