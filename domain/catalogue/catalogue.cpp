#include "domain/catalogue/catalogue.hpp"

#include "domain/catalogue/group_list.hpp"
#include "domain/catalogue/member_source.hpp"
#include "domain/catalogue/properties.hpp"
#include "domain/catalogue/spheres.hpp"
#include "domain/clusters/dbscan.hpp"
#include "domain/density/density.hpp"
#include "domain/knn/neighbours.hpp"
#include "domain/properties/describe.hpp"
#include "domain/subhaloes/subhaloes.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr double kGadgetReach = 8;  // link lengths

/// The label of the linking point nearest to each of `points`, which are in executor memory, or -1 if it is too far.
template <class Real>
Buffer<i64> nearestLabels(const DistributedTree<Real>& tree, const Groups& groups, const Points& points,
                          const CatalogueOptions& options) {
  Device& device = tree.runtime.device;
  const bool swift = options.attach_rule == AttachRule::swift;
  const auto link = static_cast<Real>(options.link_length);
  if (tree.facts.total == 0 || (swift && link == 0)) return Buffer<i64>::filled(device, points.count, 0xff);

  Buffer<i64> labels(device, tree.owned());
  spreadFromRoots(device, labels.data(), groups, tree.local.view.points.localIndices, groups.labels, Usually::ownIndex,
                  tree.ids().first);
  if (!tree.migration().isIdentity()) labels = tree.migration().backward(labels.data());
  KnnOptions search{.k = 1, .queries = points};
  search.max_distance = swift ? std::nextafter(link, Real{0}) : kGadgetReach * link;
  search.attributes = {Field::packed(labels.data(), labels.size(), 1, device.memory())};
  const Neighbours nearest = findNeighbours(tree, search, {});
  return tabulate<i64>(device, points.count,
                       [index = static_cast<const i64*>(nearest.indices.data()),
                        label = static_cast<const i64*>(nearest.attributes[0].data())]
                       KITH_DEVICE(i64 i) { return index[i] < 0 ? -1 : label[i]; });
}

bool needsDensest(const CatalogueOptions& options) {
  return options.densest || (needsCentres(options) && !options.fields.potentials && !options.subhaloes);
}

/// Fills in each particle's group.
template <class Real>
void addGroupIndices(Catalogue& catalogue, const DistributedTree<Real>& tree, const Groups& groups,
                     const GroupList& list, const CatalogueOptions& options) {
  const Runtime& runtime = tree.runtime;
  catalogue.group_indices = runtime.holding(tree.memory).allocateArray(tree.facts.given, 1, Scalar::int64);
  deliverFromRoots(tree, catalogue.group_indices, groups, list.groupAtRoot, Usually::minusOne);
  if (!options.attached) return;
  catalogue.attached_group_indices =
      copyResult(runtime, tree.memory, list.groupOfAttached.size(), 1, list.groupOfAttached.data());
}

/// Fills in the groups' sizes, labels and offsets, on the ranks that own the groups, and the list of members.
void addListings(Catalogue& catalogue, Memory memory, const Members& members, const GroupList& list, i64 candidates,
                 bool withMembers) {
  const Runtime& runtime = members.runtime;
  Device& device = runtime.device;
  const std::vector<i64> groupOffsets = runtime.comm.offsets(members.owned());
  const std::vector<i64> memberOffsets = runtime.comm.offsets(members.count());
  catalogue.total_groups = list.total;
  catalogue.total_members = memberOffsets.back();
  catalogue.first_group = groupOffsets[runtime.comm.rank()];
  catalogue.first_member = memberOffsets[runtime.comm.rank()];

  const i64 listed = list.listings.size();
  const ExchangePlan toOwners(
      runtime, ranksHolding(device, groupOffsets, sequenceFrom(device, list.first, listed).data(), listed));
  const Buffer<Listing> listings = toOwners.forward(list.listings.data());
  const Listing* const at = listings.data();
  const MembersView view = members.view();
  catalogue.sizes = tabulateResult<i64>(runtime, memory, members.owned(), 1,
                                        [=] KITH_DEVICE(i64 row, int) { return candidates - at[row].shortfall; });
  catalogue.labels =
      tabulateResult<i64>(runtime, memory, members.owned(), 1, [=] KITH_DEVICE(i64 row, int) { return at[row].label; });
  catalogue.offsets = tabulateResult<i64>(
      runtime, memory, members.owned(), 1,
      [view, count = members.count(), first = catalogue.first_member, continued = members.continued]
      KITH_DEVICE(i64 row, int) {
        return first + firstWhere(count, [&](i64 member) { return view.groups[member] >= continued + row; });
      });
  if (!withMembers) return;
  catalogue.member_ids = tabulateResult<i64>(runtime, memory, members.count(), 1,
                                             [view] KITH_DEVICE(i64 member, int) { return view.id(member); });
  if (view.layout.index == 0) return;
  catalogue.member_indices =
      tabulateResult<i64>(runtime, memory, members.count(), 1,
                          [view] KITH_DEVICE(i64 member, int) { return view.word(member, view.layout.index); });
}

/// Finds the groups and sorts their members, and fills in the results that have a row for each particle.
template <class Real>
Members findMembers(Catalogue& catalogue, const DistributedTree<Real>& tree, const CatalogueOptions& options) {
  const Runtime& runtime = tree.runtime;
  const Particles others = options.attached.value_or(Particles{});
  const auto stageHere = [&](const Points& points, const ParticleFields& fields) {
    return StagedParticles(runtime, fields, options, ExchangePlan::identity(runtime, points.count));
  };
  if (options.background) stageHere(options.background->points, {options.background->fields.masses});  // checks them
  StagedParticles linking(runtime, options.fields, options, tree.migration());
  StagedParticles attached = stageHere(others.points, others.fields);
  linking.view.defaultIds = tree.ids();

  const Groups groups = findClusters(tree, options.link_length, options.min_samples).groups;
  InputPoints<Real> input;
  Buffer<i64> attachedLabels;
  i64 total = tree.facts.total;
  if (options.attached) {
    input = tree.prepare(others.points, "attached particle");
    attachedLabels = nearestLabels(tree, groups, input.staged.points, options);
    attached.view.firstDefaultId = total + input.offsets[runtime.comm.rank()];
    total += input.offsets.back();
  }
  const int idBits =
      options.fields.ids ? greater(linking.idBits, attached.idBits) : greater(tree.idBits(), bitWidth(total));
  const PointsView<Real>& points = tree.local.view.points;
  const Candidates candidates{groups,         points.localIndices, linking.view, attached.view,
                              attachedLabels, tree.idBits(),       idBits,       options.fields.ids || options.attached,
                              total};
  const GroupList list = makeGroupList(runtime, candidates, options);
  if (options.members) addGroupIndices(catalogue, tree, groups, list, options);

  const MemberLayout layout = chooseLayout<Real>(linking.view, attached.view, tree.dimensions(), options,
                                                 options.attached && needsDensest(options));
  const MemberSource<Real> source{layout,
                                  points,
                                  input.source,
                                  linking.view,
                                  attached.view,
                                  groups.roots.data(),
                                  list.groupAtRoot.data(),
                                  list.groupOfAttached.data(),
                                  tree.globalIndices()};
  const Records::KeyBits bits{bitWidth(list.total) + layout.typeBits, options.members || options.subhaloes ? idBits : 0,
                              0};
  Members members =
      indexMembers(runtime, mergeOverRanks(runtime, recordMembers(runtime.device, source, bits), bits), layout);
  addListings(catalogue, tree.memory, members, list, total, options.members && !options.subhaloes);
  return members;
}

/// The position of the densest linking point of each group that this rank owns.
template <class Real>
Buffer<double> densestMembers(const DistributedTree<Real>& tree, const Members& members, const Field& masses) {
  Device& device = tree.runtime.device;
  if (tree.facts.total == 0) return {};
  const int axes = tree.dimensions();
  const MembersView view = members.view();
  const Buffer<Real> coordinates = tabulate<Real>(device, members.count() * axes, [view, axes] KITH_DEVICE(i64 i) {
    return static_cast<Real>(view.position(i / axes, i % axes));
  });
  DensityOptions search{.masses = masses,
                        .queries = Points::interleaved(coordinates.data(), members.count(), axes, device.memory())};
  search.k = lesser(search.k, tree.facts.total);
  const Array densities = estimateDensities(tree, search, {}).densities;
  const Buffer<double> scores = tabulate<double>(
      device, members.count(), [view, density = static_cast<const Real*>(densities.data())] KITH_DEVICE(i64 member) {
        const bool links = view.layout.links == 0 || view.word(member, view.layout.links) != 0;
        return links ? -static_cast<double>(density[member]) : infinity<double>();
      });
  return lowestMembers(members, scores.data());
}

/// The position of the member of lowest potential, of each group that this rank owns.
Buffer<double> deepestMembers(const Members& members) {
  const Buffer<double> potentials = tabulate<double>(
      members.runtime.device, members.count(),
      [view = members.view()] KITH_DEVICE(i64 member) { return view.real(member, view.layout.potential); });
  return lowestMembers(members, potentials.data());
}

/// A group without a subhalo has no centre, and so gets no spheres.
void dropUnboundGroups(Device& device, const Array& subhaloCounts, Buffer<double>& masses) {
  const Buffer<i64> counts = copyOf(device, static_cast<const i64*>(subhaloCounts.data()), masses.size());
  forEach(device, masses.size(), [count = counts.data(), mass = masses.data()] KITH_DEVICE(i64 group) {
    if (count[group] == 0) mass[group] = -1;
  });
}

}  // namespace

template <class Real>
Catalogue makeCatalogue(const DistributedTree<Real>& tree, const CatalogueOptions& options) {
  const Runtime& runtime = tree.runtime;
  const Phase cataloguing(runtime, "catalogue");
  Catalogue catalogue;
  const Members members = findMembers(catalogue, tree, options);
  runtime.reportProgress("catalogue", 0, 1);
  Buffer<double> masses = addProperties(catalogue, tree.memory, members, convert<double>(tree.space), options);

  const auto asResult = [&](const Buffer<double>& positions) {
    return copyResult(runtime, tree.memory, members.owned(), tree.dimensions(), positions.data());
  };
  Buffer<double> centres =
      needsDensest(options) ? densestMembers(tree, members, options.fields.masses) : Buffer<double>();
  if (options.densest) catalogue.densest_positions = asResult(centres);
  if (members.layout.potential > 0 && needsCentres(options)) centres = deepestMembers(members);
  if (options.subhaloes) {
    centres = addSubhaloes(catalogue, tree, members, options);
    catalogue.positions = asResult(centres);
    dropUnboundGroups(runtime.device, catalogue.subhalo_counts, masses);
  }
  if (needsCentres(options)) catalogue.overdensity_centres = asResult(centres);
  if (!options.overdensities.empty()) addSpheres(catalogue, tree, options, centres, masses);
  describeGroups(catalogue, tree.memory, members, convert<double>(tree.space), options);
  runtime.reportProgress("catalogue", 1, 1);
  return catalogue;
}

KITH_INSTANTIATE(makeCatalogue);

}  // namespace kith::KITH_BACKEND
