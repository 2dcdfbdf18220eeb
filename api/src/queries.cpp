// Each query, described once: the members of its options and result, its algorithm, and its names. The C, Fortran and
// Python interfaces and the comparison of options between ranks all follow from this. See docs/contributing.md.
#include "api/c/structs.hpp"
#include "api/src/tree_state.hpp"
#include "domain/catalogue/catalogue.hpp"
#include "domain/clusters/dbscan.hpp"
#include "domain/clusters/spanning_tree.hpp"
#include "domain/decomposition/moves.hpp"
#include "domain/density/density.hpp"
#include "domain/fof/groups.hpp"
#include "domain/grid/grid.hpp"
#include "domain/knn/neighbours.hpp"
#include "domain/range/pairs.hpp"
#include "domain/range/radius.hpp"
#include "domain/sums/user_sum.hpp"

namespace kith {

using bindings::Query;

// ---- kNN

static constexpr auto choicesOf(Scalar /*tag*/) { return std::array{"float32", "float64", "int32", "int64"}; }
KITH_MEMBERS(KnnOptions, k, queries, exclude_self, query_ids, max_distance, kth_only, index_type, tree_order,
             attributes)
KITH_MEMBERS(Neighbours, distances, indices, query_indices, attributes)
constexpr Query kKnn("knn", &Tree::knn);

Neighbours Tree::knn(const KnnOptions& options, const Neighbours& into) const {
  return state_->query(kKnn.name, options,
                       [&](const auto& tree, const auto& agreed) { return findNeighbours(tree, agreed, into); });
}

/// Arrays from C and Fortran have a shape. One of the right size but the wrong shape has been transposed.
static void checkLent(const KnnOptions& options, const Neighbours& into) {
  const std::int64_t columns = options.kth_only ? 1 : options.k;
  for (const Array& array : {into.distances, into.indices}) {
    require(array.columns() <= 1 || array.columns() == columns || columns < 1,
            "an array for a result has room for {} neighbours of each query, not {}", array.columns(), columns);
  }
}

// ---- kNN in batches

void Tree::knnBatches(const KnnOptions& options, const BatchCallback& callback) const {
  state_->query("knn_batches", options, [&](const auto& tree, const auto& agreed) {
    require(callback != nullptr, "the callback for the batches is empty");
    streamNeighbours(tree, agreed, callback);
    return true;
  });
}

static bindings::Call inBatches(const KnnOptions& options, const bindings::BatchReceiver& receive) {
  return [=](const Tree& tree) {
    tree.knnBatches(options, [&](const Neighbours& rows) { receive(bindings::named(rows)); });
    return bindings::NamedArrays{};
  };
}

// ---- Friends of friends

KITH_MEMBERS(FofOptions, link_length)
constexpr Query kFof("fof", &Tree::fof, "labels");

Array Tree::fof(const FofOptions& options, const Array& into) const {
  return state_->query(kFof.name, options,
                       [&](const auto& tree, const auto& agreed) { return labelGroups(tree, agreed, into); });
}

// ---- DBSCAN and spanning trees

KITH_MEMBERS(DbscanOptions, eps, min_samples, return_core)
KITH_MEMBERS(Clusters, labels, core)
constexpr Query kDbscan("dbscan", &Tree::dbscan);

Clusters Tree::dbscan(const DbscanOptions& options, const Clusters& into) const {
  return state_->query(kDbscan.name, options,
                       [&](const auto& tree, const auto& agreed) { return labelClusters(tree, agreed, into); });
}

KITH_MEMBERS(SpanningTreeOptions, min_samples)
KITH_MEMBERS(SpanningTree, i, j, length)
constexpr Query kSpanningTree("spanning_tree", &Tree::spanningTree);

SpanningTree Tree::spanningTree(const SpanningTreeOptions& options) const {
  return state_->query(kSpanningTree.name, options,
                       [&](const auto& tree, const auto& agreed) { return findSpanningTree(tree, agreed); });
}

// ---- Catalogues

static constexpr auto choicesOf(AttachRule /*tag*/) { return std::array{"gadget", "swift"}; }
KITH_MEMBERS(ParticleFields, masses, velocities, ids, types, potentials, values, softenings, internal_energies,
             candidates)
KITH_MEMBERS(Particles, points, fields)
KITH_MEMBERS(CatalogueOptions, link_length, min_members, fields, type_count, attached, attach_rule, overdensities,
             background, observer, densest, members, member_indices, subhaloes, gravitational_constant, scale_factor,
             hubble_rate, velocity_factor, softening, density_neighbours, link_neighbours, spin, shape, vmax,
             concentration, profile_radii, apertures, min_samples)
KITH_MEMBERS(Subhaloes, total, first, sizes, offsets, groups, ranks, parent_ranks, most_bound_ids, positions, masses,
             sizes_by_type, masses_by_type, centres, velocities, velocity_dispersions, spins, vmax, vmax_radii,
             half_mass_radii, half_mass_radii_by_type, overdensity_radii, overdensity_masses, spin_parameters,
             axis_ratios, axes, concentrations, profiles, aperture_masses, aperture_masses_by_type)
KITH_MEMBERS(Catalogue, total_groups, total_members, first_group, first_member, sizes, offsets, labels, masses,
             sizes_by_type, masses_by_type, centres, inertia_radii, extents, percolating, velocities,
             velocity_dispersions, radial_velocities, means, densest_positions, overdensity_centres, overdensity_radii,
             overdensity_masses, member_ids, group_indices, attached_group_indices, member_indices, subhalo_counts,
             first_subhaloes, positions, subhaloes, spins, spin_parameters, axis_ratios, axes, vmax, vmax_radii,
             concentrations, profiles, aperture_masses, aperture_masses_by_type)
constexpr Query kCatalogue("catalogue", &Tree::catalogue);

Catalogue Tree::catalogue(const CatalogueOptions& options) const {
  return state_->query(kCatalogue.name, options,
                       [&](const auto& tree, const auto& agreed) { return makeCatalogue(tree, agreed); });
}

// ---- Radius counts and lists

KITH_MEMBERS(RadiusOptions, radius, radii, queries, exclude_self, query_ids, sort, distances, index_type)
KITH_MEMBERS(NeighbourLists, offsets, distances, indices)
constexpr Query kRadiusCounts("radius_counts", &Tree::radiusCounts, "counts");
constexpr Query kRadiusSearch("radius_search", &Tree::radiusSearch);

Array Tree::radiusCounts(const RadiusOptions& options, const Array& into) const {
  return state_->query(kRadiusCounts.name, options,
                       [&](const auto& tree, const auto& agreed) { return countWithin(tree, agreed, into); });
}

NeighbourLists Tree::radiusSearch(const RadiusOptions& options) const {
  return state_->query(kRadiusSearch.name, options,
                       [&](const auto& tree, const auto& agreed) { return listWithin(tree, agreed); });
}

// ---- SPH densities

static constexpr auto choicesOf(SumMode /*tag*/) { return std::array{"gather", "scatter", "symmetric"}; }
static constexpr auto choicesOf(SphKernel /*tag*/) {
  return std::array{"cubic_spline", "wendland_c2", "wendland_c4", "wendland_c6",
                    "top_hat",      "linear",      "quadratic",   "gaussian"};
}
KITH_MEMBERS(DensityOptions, k, kernel, masses, field, queries, weighted, length, lengths, mode, exclude_self,
             gaussian_cutoff)
KITH_MEMBERS(Densities, smoothing_lengths, densities, means)
constexpr Query kDensity("density", &Tree::density);

Densities Tree::density(const DensityOptions& options, const Densities& into) const {
  return state_->query(kDensity.name, options,
                       [&](const auto& tree, const auto& agreed) { return estimateDensities(tree, agreed, into); });
}

KITH_MEMBERS(DensityGradientOptions, density, d_densities, d_means, d_smoothing_lengths, found_lengths)
KITH_MEMBERS(DensityGradients, d_points, d_queries, d_masses, d_field, d_lengths)
constexpr Query kDensityGradient("density_gradient", &Tree::densityGradient);

DensityGradients Tree::densityGradient(const DensityGradientOptions& options, const DensityGradients& into) const {
  return state_->query(kDensityGradient.name, options, [&](const auto& tree, const auto& agreed) {
    return differentiateDensities(tree, agreed, into);
  });
}

// ---- The user's sums

KITH_MEMBERS(SumOptions, k, radius, radii, mode, queries, exclude_self, attributes, query_attributes, source, terms,
             constants)
KITH_MEMBERS(Sums, found_radii, sums)
constexpr Query kSum("sum", &Tree::sum);

Sums Tree::sum(const SumOptions& options, const Sums& into) const {
  return state_->query(kSum.name, options, [&](const auto& tree, const auto& agreed) {
    checkFunctor(*state_->runtime, nullptr, agreed, state_->facts);
    return sumForUser(tree, nullptr, agreed, into);
  });
}

Sums Tree::sumCompiled(const CompiledSum& functor, const SumOptions& options, const Sums& into) const {
  return state_->query("sum of a functor", options, [&](const auto& tree, const auto& agreed) {
    checkFunctor(*state_->runtime, &functor, agreed, state_->facts);
    return sumForUser(tree, &functor, agreed, into);
  });
}

// ---- Grids and projections

static constexpr auto choicesOf(Projection /*tag*/) { return std::array{"none", "x", "y", "z"}; }
KITH_MEMBERS(GridOptions, cells, project, low, high, k, weighted, length, lengths, kernel, gaussian_cutoff, masses,
             field)
KITH_MEMBERS(Grid, shape, low, high, first_plane, planes, mass, densities, means)
constexpr Query kGrid("grid", &Tree::grid);

Grid Tree::grid(const GridOptions& options) const {
  return state_->query(kGrid.name, options,
                       [&](const auto& tree, const auto& agreed) { return fillGrid(tree, agreed); });
}

// ---- Pair counts

static constexpr auto choicesOf(LineOfSight /*tag*/) { return std::array{"x", "y", "z", "midpoint"}; }
KITH_MEMBERS(PairOptions, edges, others, weights, other_weights, pi_edges, mu_edges, line_of_sight, include_zero)
KITH_MEMBERS(PairCounts, counts, weighted, correlation, projected_correlation, multipoles)
constexpr Query kPairs("pairs", &Tree::pairs);

PairCounts Tree::pairs(const PairOptions& options) const {
  return state_->query(kPairs.name, options,
                       [&](const auto& tree, const auto& agreed) { return binPairs(tree, agreed); });
}

// ---- New positions

namespace {
struct UpdateOptions {
  Points points;
};

void checkOptions(const Runtime& runtime, const UpdateOptions& options, const TreeFacts& tree) {
  checkPointsLike(runtime, options.points, tree.kind, "points");
  require(options.points.count == tree.given, "an update has {} points on a rank that built the tree from {}",
          options.points.count, tree.given);
}

KITH_MEMBERS(UpdateOptions, points)
}  // namespace

void Tree::update(const Points& points) {
  state_ = state_->query("update", UpdateOptions{points}, [&](const auto& tree, const auto& agreed) {
    const i64 serial = ++state_->context->treesBegun;  // so that no rank can query a copy of the old tree in its place
    auto next = std::make_shared<State>(*state_);
    next->serial = serial;
    next->tree = updateTree(tree, agreed.points);
    return next;
  });
}

// ---- Moves to the owners and back

KITH_MEMBERS(MoveOptions, fields)
constexpr Query kToOwners("to_owners", &Tree::toOwners, "fields");
constexpr Query kToCallers("to_callers", &Tree::toCallers, "fields");

std::int64_t Tree::ownedSize() const {
  return std::visit([](const auto& tree) { return countOwned(*tree); }, state_->tree);
}

std::vector<Array> Tree::toOwners(const std::vector<Field>& fields, const std::vector<Array>& into) const {
  return state_->query(kToOwners.name, MoveOptions{fields},
                       [&](const auto& tree, const auto& agreed) { return moveToOwners(tree, agreed, into); });
}

std::vector<Array> Tree::toCallers(const std::vector<Field>& fields, const std::vector<Array>& into) const {
  return state_->query(kToCallers.name, MoveOptions{fields},
                       [&](const auto& tree, const auto& agreed) { return moveToCallers(tree, agreed, into); });
}

// ---- All of them, by name

bindings::Call bindings::prepareQuery(std::string_view name, Arguments& given) {
  if (name == "knn_batches") {
    require(given.unread.erase("callback") != 0, "knn_batches needs a callback");
    return inBatches(readOptions<KnnOptions>(given, "knn_batches"), given.callback("callback"));
  }
  if (name == "add_at") return prepareAddAt(given);
  return prepareOneOf(name, given, kKnn, kFof, kDbscan, kSpanningTree, kCatalogue, kRadiusCounts, kRadiusSearch,
                      kDensity, kDensityGradient, kSum, kGrid, kPairs, kToOwners, kToCallers);
}

}  // namespace kith

// ---- The C functions

using namespace kith;

void kith_knn_defaults(kith_knn_options* options, size_t size) { c::fillDefaults<KnnOptions>(options, size); }

kith_status kith_knn(const kith_tree* tree, const kith_knn_options* options, kith_result** result) {
  return c::run(kKnn, tree, options, result);
}

kith_status kith_knn_batches(const kith_tree* tree, const kith_knn_options* options, kith_batch_callback callback,
                             void* user) {
  return c::run(tree, nullptr, [&](const Tree& built) {
    return inBatches(c::optionsOf<KnnOptions>(options), c::receiverOf(tree, callback, user))(built);
  });
}

void kith_fof_defaults(kith_fof_options* options, size_t size) { c::fillDefaults<FofOptions>(options, size); }

kith_status kith_fof(const kith_tree* tree, const kith_fof_options* options, kith_result** result) {
  return c::run(kFof, tree, options, result, &kith_fof_options::labels);
}

void kith_dbscan_defaults(kith_dbscan_options* options, size_t size) { c::fillDefaults<DbscanOptions>(options, size); }

kith_status kith_dbscan(const kith_tree* tree, const kith_dbscan_options* options, kith_result** result) {
  return c::run(kDbscan, tree, options, result);
}

void kith_spanning_tree_defaults(kith_spanning_tree_options* options, size_t size) {
  c::fillDefaults<SpanningTreeOptions>(options, size);
}

kith_status kith_spanning_tree(const kith_tree* tree, const kith_spanning_tree_options* options, kith_result** result) {
  return c::run(kSpanningTree, tree, options, result);
}

void kith_particles_defaults(kith_particles* particles, size_t size) { c::writeSized(particles, size, {}); }

void kith_catalogue_defaults(kith_catalogue_options* options, size_t size) {
  c::fillDefaults<CatalogueOptions>(options, size);
}

kith_status kith_catalogue(const kith_tree* tree, const kith_catalogue_options* options, kith_result** result) {
  return c::run(kCatalogue, tree, options, result);
}

void kith_radius_defaults(kith_radius_options* options, size_t size) { c::fillDefaults<RadiusOptions>(options, size); }

kith_status kith_radius_counts(const kith_tree* tree, const kith_radius_options* options, kith_result** result) {
  return c::run(kRadiusCounts, tree, options, result, &kith_radius_options::counts);
}

kith_status kith_radius_search(const kith_tree* tree, const kith_radius_options* options, kith_result** result) {
  return c::run(kRadiusSearch, tree, options, result);
}

void kith_density_defaults(kith_density_options* options, size_t size) {
  c::fillDefaults<DensityOptions>(options, size);
}

kith_status kith_density(const kith_tree* tree, const kith_density_options* options, kith_result** result) {
  return c::run(kDensity, tree, options, result);
}

void kith_density_gradient_defaults(kith_density_gradient_options* options, size_t size) {
  c::fillDefaults<DensityGradientOptions>(options, size);
}

kith_status kith_density_gradient(const kith_tree* tree, const kith_density_gradient_options* options,
                                  kith_result** result) {
  return c::run(kDensityGradient, tree, options, result);
}

void kith_grid_defaults(kith_grid_options* options, size_t size) { c::fillDefaults<GridOptions>(options, size); }

kith_status kith_grid(const kith_tree* tree, const kith_grid_options* options, kith_result** result) {
  return c::run(kGrid, tree, options, result);
}

void kith_pairs_defaults(kith_pairs_options* options, size_t size) { c::fillDefaults<PairOptions>(options, size); }

kith_status kith_pairs(const kith_tree* tree, const kith_pairs_options* options, kith_result** result) {
  return c::run(kPairs, tree, options, result);
}

kith_status kith_to_owners(const kith_tree* tree, const kith_field* fields, int64_t count, const kith_array* into,
                           kith_result** result) {
  return c::run(kToOwners, tree, fields, count, into, result);
}

kith_status kith_to_callers(const kith_tree* tree, const kith_field* fields, int64_t count, const kith_array* into,
                            kith_result** result) {
  return c::run(kToCallers, tree, fields, count, into, result);
}
