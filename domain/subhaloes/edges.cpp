#include "domain/subhaloes/edges.hpp"

#include "domain/density/density.hpp"
#include "domain/knn/neighbours.hpp"
#include "domain/runtime/rounds.hpp"
#include "domain/subhaloes/branches.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Most members find their two edges among so few neighbours.
constexpr i64 kFirstNeighbours = 8;
constexpr i64 kGrowth = 4;

/// The nearest members to one member, as rows of the member list, and their densities.
struct NeighbourRow {
  const i64* indices;
  const double* densities;
  i64 k;
};

/// Finds a member's edges among its nearest points, which may be of any group.
struct EdgeFinder {
  const u32* groups;
  RangesView rows;
  const double* densities;
  i64 neighbours;  ///< So many of its own group's members are looked at.
  i64* firstEdges;
  i64* secondEdges;

  /// Returns whether these neighbours settle them.
  KITH_DEVICE bool operator()(u32 member, const NeighbourRow& row) const {
    const Visit own{densities[member], rows.offset + member};
    const i64 begin = rows.first(groups[member]);
    const i64 end = begin + rows.size(groups[member]);
    i64 edges[2]{own.row, -1};
    int found = 0;
    i64 seen = 0;
    for (i64 i = 0; i < row.k && found < 2 && seen < neighbours; ++i) {
      if (row.indices[i] < begin || row.indices[i] >= end) continue;
      ++seen;
      if (Visit{row.densities[i], row.indices[i]} < own) edges[found++] = row.indices[i];
    }
    firstEdges[member] = edges[0];
    secondEdges[member] = edges[1];
    return found == 2 || seen == neighbours;
  }
};

template <class Real>
Buffer<Real> coordinatesOf(const Members& members, const u32* chosen, i64 count) {
  return tabulate<Real>(members.runtime.device, 3 * count, [view = members.view(), chosen] KITH_DEVICE(i64 i) {
    return static_cast<Real>(view.position(chosen[i / 3], i % 3));
  });
}

/// Gives `finder` the k nearest points of `tree` to each of `count` `chosen` members, and writes whether they were too
/// few. Collective.
template <class Real>
void trySettling(const DistributedTree<Real>& tree, const Members& members, const u32* chosen, i64 count,
                 KnnOptions search, EdgeFinder finder, u8* unsettled) {
  Device& device = tree.runtime.device;
  const Buffer<Real> coordinates = coordinatesOf<Real>(members, chosen, count);
  search.queries = Points::interleaved(coordinates.data(), count, 3, device.memory());
  const Neighbours found = findNeighbours(tree, search, {});
  const NeighbourRow rows{static_cast<const i64*>(found.indices.data()),
                          static_cast<const double*>(found.attributes[0].data()), search.k};
  forEach(device, count, [=] KITH_DEVICE(i64 i) {
    unsettled[i] = !finder(chosen[i], {rows.indices + i * rows.k, rows.densities + i * rows.k, rows.k});
  });
}

/// Gives `finder` ever more neighbours of each of the `chosen` members, which are the points of `tree`. Collective.
template <class Real>
void searchUntilSettled(const DistributedTree<Real>& tree, const Members& members, const Buffer<u32>& chosen,
                        EdgeFinder finder) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  Buffer<u32> open = copyOf(device, chosen.data(), chosen.size());
  for (i64 k = kFirstNeighbours; runtime.comm.any(!open.empty()); k *= kGrowth) {
    KnnOptions search{.k = lesser(k, tree.facts.total)};
    search.attributes = {Field::packed(finder.densities, chosen.size(), 1, device.memory())};
    const i64 bytesPerQuery = search.k * i64{sizeof(Real) + sizeof(i64) + sizeof(double)};
    const i64 most = runtime.batchBytes(members.count()) / bytesPerQuery;
    auto unsettled = Buffer<u8>::filled(device, roundUp(open.size(), 8), 0);
    inRounds(runtime, open.size(), [&](i64 begin, i64 end) {
      const i64 parts = runtime.comm.max(partsNeeded(end - begin, most, end - begin));
      if (parts > 1) return RoundResult::split(parts);
      trySettling(tree, members, open.data() + begin, end - begin, search, finder, unsettled.data() + begin);
      return RoundResult::done();
    });
    open = gather(device, open.data(), selectFlagged(device, unsettled));
  }
}

/// Adds the density of the `attached` particles within the smoothing length of each of the `points`. Collective.
template <class Real>
void addAttachedDensities(const DistributedTree<Real>& tree, const Particles& attached, const Points& points,
                          const Real* lengths, double* densities) {
  // A sum needs a length above 0. Where there is none, the density is infinite as it is.
  constexpr double kPlaceholder = 0x1p-60;
  Device& device = tree.runtime.device;
  const Buffer<Real> positive = tabulate<Real>(device, points.count, [=] KITH_DEVICE(i64 i) {
    return lengths[i] > 0 ? lengths[i] : static_cast<Real>(kPlaceholder);
  });
  const DistributedTree<Real> sources(tree.runtime, attached.points, {tree.box}, tree.facts.kind);
  DensityOptions sum{.masses = attached.fields.masses, .queries = points};
  sum.lengths = Field::packed(positive.data(), points.count, 1, device.memory());
  const Array added = estimateDensities(sources, sum, {}).densities;
  forEach(device, points.count, [=, at = static_cast<const Real*>(added.data())] KITH_DEVICE(i64 i) {
    if (lengths[i] > 0) densities[i] += at[i];
  });
}

/// The densities at `points`, from all particles that link or attach. Collective.
template <class Real>
Buffer<double> estimateMemberDensities(const DistributedTree<Real>& tree, const Points& points,
                                       const CatalogueOptions& options) {
  const Runtime& runtime = tree.runtime;
  const DensityOptions search{
      .k = lesser(options.density_neighbours, tree.facts.total), .masses = options.fields.masses, .queries = points};
  const Densities linking = estimateDensities(tree, search, {});
  Buffer<double> densities =
      tabulate<double>(runtime.device, points.count,
                       [at = static_cast<const Real*>(linking.densities.data())] KITH_DEVICE(i64 i) { return at[i]; });
  if (options.attached && runtime.comm.sum(options.attached->points.count) > 0) {
    addAttachedDensities(tree, *options.attached, points, static_cast<const Real*>(linking.smoothing_lengths.data()),
                         densities.data());
  }
  return densities;
}

}  // namespace

template <class Real>
DensityGraph findEdges(const DistributedTree<Real>& tree, const Members& members, const Ranges& rows,
                       const CatalogueOptions& options) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  // Groups go by falling size, so these are the first members of the whole list, and a point's index is its row.
  const Buffer<u32> chosen = select(device, members.count(),
                                    [sizes = rows.view, groups = members.groups.data(), least = options.link_neighbours]
                                    KITH_DEVICE(i64 member) { return sizes.size(groups[member]) / 2 >= least; });
  DensityGraph graph;
  std::optional<DistributedTree<Real>> ofMembers;
  if (runtime.comm.any(!chosen.empty())) {
    const Buffer<Real> coordinates = coordinatesOf<Real>(members, chosen.data(), chosen.size());
    const Points points = Points::interleaved(coordinates.data(), chosen.size(), 3, device.memory());
    graph.densities = estimateMemberDensities(tree, points, options);
    ofMembers.emplace(runtime, points, TreeOptions{tree.box}, tree.facts.kind);
  }
  graph.firstEdges = Buffer<i64>::filled(device, members.count(), 0xff);
  graph.secondEdges = Buffer<i64>::filled(device, members.count(), 0xff);
  if (!ofMembers) return graph;
  searchUntilSettled(*ofMembers, members, chosen,
                     EdgeFinder{members.groups.data(), rows.view, graph.densities.data(), options.link_neighbours,
                                graph.firstEdges.data(), graph.secondEdges.data()});
  runtime.monitor.statistics.owned_points = tree.owned();
  return graph;
}

KITH_INSTANTIATE(findEdges);

}  // namespace kith::KITH_BACKEND
