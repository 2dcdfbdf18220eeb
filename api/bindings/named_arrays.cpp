#include "bindings/named_arrays.hpp"

#include <memory>

namespace kith::bindings {
namespace {

template <class T>
Array column(const std::vector<T>& values) {
  if (values.empty()) return {};
  const auto owner = std::make_shared<std::vector<T>>(values);
  return {std::shared_ptr<void>(owner, owner->data()), std::ssize(values), 1, scalar_of<T>, Memory::host};
}

Array single(std::int64_t value) { return column(std::vector{value}); }

NamedArrays given(NamedArrays arrays) {
  std::erase_if(arrays, [](const auto& entry) { return !entry.second; });
  return arrays;
}

}  // namespace

NamedArrays named(const Neighbours& neighbours) {
  NamedArrays arrays = given({{"distances", neighbours.distances},
                              {"indices", neighbours.indices},
                              {"query_indices", neighbours.query_indices}});
  for (std::size_t i = 0; i < neighbours.attributes.size(); ++i) {
    arrays.emplace_back("attribute" + std::to_string(i), neighbours.attributes[i]);
  }
  return arrays;
}

NamedArrays named(const NeighbourLists& lists) {
  return {{"offsets", lists.offsets}, {"distances", lists.distances}, {"indices", lists.indices}};
}

NamedArrays named(const Densities& densities) {
  return given({{"smoothing_lengths", densities.smoothing_lengths},
                {"densities", densities.densities},
                {"means", densities.means}});
}

NamedArrays named(const PairCounts& pairs) {
  return given({{"counts", column(pairs.counts)},
                {"weighted", column(pairs.weighted)},
                {"correlation", column(pairs.correlation)}});
}

NamedArrays named(const Catalogue& catalogue) {
  return given({{"total_groups", single(catalogue.total_groups)},
                {"total_members", single(catalogue.total_members)},
                {"first_group", single(catalogue.first_group)},
                {"first_member", single(catalogue.first_member)},
                {"sizes", catalogue.sizes},
                {"offsets", catalogue.offsets},
                {"labels", catalogue.labels},
                {"masses", catalogue.masses},
                {"sizes_by_type", catalogue.sizes_by_type},
                {"masses_by_type", catalogue.masses_by_type},
                {"centres", catalogue.centres},
                {"inertia_radii", catalogue.inertia_radii},
                {"extents", catalogue.extents},
                {"percolating", catalogue.percolating},
                {"velocities", catalogue.velocities},
                {"velocity_dispersions", catalogue.velocity_dispersions},
                {"radial_velocities", catalogue.radial_velocities},
                {"means", catalogue.means},
                {"densest_positions", catalogue.densest_positions},
                {"overdensity_centres", catalogue.overdensity_centres},
                {"overdensity_radii", catalogue.overdensity_radii},
                {"overdensity_masses", catalogue.overdensity_masses},
                {"member_ids", catalogue.member_ids},
                {"group_indices", catalogue.group_indices},
                {"attached_group_indices", catalogue.attached_group_indices}});
}

}  // namespace kith::bindings
