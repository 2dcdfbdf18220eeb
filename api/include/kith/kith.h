// Kith's C interface. It mirrors the C++ one, whose headers state the contracts; docs/c-and-fortran.md is its guide.
//
// The ABI is stable. Every member of every struct takes a multiple of 8 bytes, so there is no padding. A struct that
// starts with `size` may grow at its end: fill it with its defaults function, passing `sizeof` it, and then set what
// you need.
#ifndef KITH_KITH_H
#define KITH_KITH_H

#include <stddef.h>
#include <stdint.h>

#include "kith/config.hpp"

#ifdef __cplusplus
extern "C" {
#endif

/// A collective call returns the same status, with the same message, on every rank.
typedef int kith_status;
enum {
  KITH_SUCCESS = 0,
  KITH_ERROR_INVALID_ARGUMENT = 1,
  KITH_ERROR_OUT_OF_MEMORY = 2,
  KITH_ERROR_IO = 3,
  KITH_ERROR_DEVICE = 4,
  KITH_ERROR_COMMUNICATION = 5,
  KITH_ERROR_UNAVAILABLE = 6,
  KITH_ERROR_INTERNAL = 7
};

/// The message of the last call that failed on this thread. It is valid until another fails there.
KITH_API const char* kith_last_error(void);

/// The version of the library that is loaded, as "major.minor.patch".
KITH_API const char* kith_version(void);

// ---- Data

/// The values of a `type`.
enum { KITH_FLOAT32 = 0, KITH_FLOAT64 = 1, KITH_INT32 = 2, KITH_INT64 = 3 };
/// For fields only. Queries read them as KITH_INT32 values, and give attributes of these types back as such.
enum { KITH_INT8 = 4, KITH_UINT8 = 5, KITH_INT16 = 6, KITH_UINT16 = 7 };
/// The values of a `memory`.
enum { KITH_MEMORY_HOST = 0, KITH_MEMORY_DEVICE = 1 };
enum { KITH_MAX_DIMENSIONS = 8 };

/// Coordinates: axis `a` of point `i` lies `i * strides[a]` bytes after `axes[a]`. All zero means "not given".
typedef struct kith_points {
  const void* axes[KITH_MAX_DIMENSIONS];
  int64_t strides[KITH_MAX_DIMENSIONS];
  int64_t count;
  int64_t dimensions;
  int64_t type;
  int64_t memory;
} kith_points;

/// Adjacent coordinates in records of `stride` bytes, such as xyz triples or your own particle structs.
KITH_API kith_points kith_points_strided(const void* first, int64_t count, int64_t stride, int64_t dimensions,
                                         int64_t type, int64_t memory);

/// `width` adjacent values for each point; those of point `i` lie `i * stride` bytes after `data`. A width of 0 means
/// "not given". A field that is given must be given on every rank, even on one with no points.
typedef struct kith_field {
  const void* data;
  int64_t count;
  int64_t stride;
  int64_t width;
  int64_t type;
  int64_t memory;
} kith_field;

/// A packed, row-major array. As an option it lends Kith your memory for a result, unless `columns` is 0.
typedef struct kith_array {
  void* data;
  int64_t rows;
  int64_t columns;
  int64_t type;
  int64_t memory;
} kith_array;

/// The arrays that a query made, by name. They live until the result is destroyed, even past its tree and context.
typedef struct kith_result kith_result;

/// Describes the array called `name`. Fails, listing the names there are, if the result has none such.
KITH_API kith_status kith_result_get(const kith_result* result, const char* name, kith_array* array);

/// Copies that array, wherever it lies, to `bytes` bytes of host memory. Counts as a use of the context.
KITH_API kith_status kith_result_copy(const kith_result* result, const char* name, void* to, size_t bytes);

/// Like the other destroy functions, does nothing with null.
KITH_API void kith_result_destroy(kith_result* result);

// ---- Contexts

/// Ranks, devices and memory. Use a context, and its trees, from one thread at a time.
typedef struct kith_context kith_context;

/// Ranks that are threads of this process, in place of MPI's. Each thread makes its own context, with its own `rank`.
typedef struct kith_thread_ranks kith_thread_ranks;

/// Not collective: one thread makes them for all.
KITH_API kith_status kith_thread_ranks_create(int64_t count, kith_thread_ranks** ranks);

/// Allowed once all contexts have been made from them.
KITH_API void kith_thread_ranks_destroy(kith_thread_ranks* ranks);

/// The values of `device`.
enum { KITH_BACKEND_AUTO = 0, KITH_BACKEND_CPU = 1, KITH_BACKEND_GPU = 2 };
enum { KITH_NO_COMM = -1 };

typedef struct kith_context_options {
  size_t size;
  int64_t comm;         ///< `MPI_Comm_c2f(comm)`; duplicated. By default KITH_NO_COMM: one process and no MPI.
  int64_t device;       ///< A KITH_BACKEND_ value.
  int64_t gpu;          ///< The CUDA device for points in host memory; by default -1, which chooses by local rank.
  void* stream;         ///< A `cudaStream_t`; by default, the legacy default stream.
  int64_t threads;      ///< By default, OMP_NUM_THREADS or this rank's share of the cores.
  size_t memory_limit;  ///< Bytes; by default, none.
  double timeout;       ///< Seconds to wait for other ranks, as in `kith::ContextOptions`.
  void* user;           ///< Passed to the functions below.
  /// Give both or neither. Blocks must be aligned to 16 bytes; null means that there is no more memory.
  void* (*allocate)(void* user, size_t bytes, int64_t memory, void* stream);
  void (*deallocate)(void* user, void* block, size_t bytes, int64_t memory, void* stream);
  void (*on_notice)(void* user, const char* message);
  void (*on_progress)(void* user, const char* phase, double fraction_done);
  const kith_thread_ranks* thread_ranks;  ///< In place of `comm`.
  int64_t rank;  ///< Which of the `thread_ranks` the calling thread is, from 0. It has no default.
} kith_context_options;

KITH_API void kith_context_defaults(kith_context_options* options, size_t size);

/// Collective. Null options mean the defaults, here and wherever the defaults are enough.
KITH_API kith_status kith_context_create(const kith_context_options* options, kith_context** context);

/// Gives cached memory back to the system.
KITH_API kith_status kith_context_release_memory(kith_context* context);

/// What this rank has done since its context was made or reset. `kith::Statistics` describes the members.
typedef struct kith_statistics {
  size_t size;
  int64_t peak_bytes;
  int64_t bytes_sent;
  int64_t exchanges;
  int64_t owned_points;
  int64_t halo_points;
  int64_t collectives;
  int64_t messages;
  int64_t control_bytes;
  double seconds_waiting;
} kith_statistics;

/// Fills `statistics`. Pass `sizeof` it as `size`.
KITH_API kith_status kith_context_statistics(const kith_context* context, kith_statistics* statistics, size_t size);

/// The time that this rank has spent in a phase, such as "build" or "search"; 0 if no phase of that name has run.
KITH_API kith_status kith_context_phase_seconds(const kith_context* context, const char* phase, double* seconds);

KITH_API kith_status kith_context_reset_statistics(kith_context* context);

/// Collective. Trees and results that remain keep what they need.
KITH_API void kith_context_destroy(kith_context* context);

// ---- Trees

/// The points of all ranks, arranged for searching. Build it once and query it many times.
typedef struct kith_tree kith_tree;

typedef struct kith_tree_options {
  size_t size;
  const double* box;  ///< One period for all axes, or one for each, with 0 where it is open. By default, open.
  int64_t box_count;
  kith_field ids;  ///< Distinct, non-negative integers that stand in for indices.
} kith_tree_options;

KITH_API void kith_tree_defaults(kith_tree_options* options, size_t size);

/// Collective. Copies what it needs of `points` and the ids.
KITH_API kith_status kith_tree_create(kith_context* context, const kith_points* points,
                                      const kith_tree_options* options, kith_tree** tree);

/// Collective. Takes new positions of the same particles: on each rank as many as before, in the same order, and of the
/// same type. Queries then give what they would on a new tree, but rows in tree order and those of a catalogue may be
/// divided among the ranks in another way. After a failure, the tree keeps its old points.
KITH_API kith_status kith_tree_update(kith_tree* tree, const kith_points* points);

/// The number of points that Kith's decomposition assigns to this rank, or 0 for null. An update may change it.
KITH_API int64_t kith_tree_owned_size(const kith_tree* tree);

/// Results that remain keep their arrays.
KITH_API void kith_tree_destroy(kith_tree* tree);

// ---- Queries. All are collective. `*result` is null after a failure; pass null for `result` if you need none.

typedef struct kith_knn_options {
  size_t size;
  int64_t k;
  kith_points queries;  ///< By default, the tree's own points.
  int64_t exclude_self;
  kith_field query_ids;  ///< Needed to exclude self from separate queries.
  double max_distance;   ///< Farther places hold infinity and -1.
  int64_t kth_only;      ///< One column, the k-th neighbour, in place of k.
  int64_t index_type;    ///< KITH_INT64 or KITH_INT32.
  int64_t tree_order;    ///< Leaves rows where they were computed.
  const kith_field* attributes;
  int64_t attribute_count;
  kith_array distances;
  kith_array indices;
} kith_knn_options;

KITH_API void kith_knn_defaults(kith_knn_options* options, size_t size);

/// Gives "distances", "indices", "attribute0", "attribute1", ... and, in tree order, "query_indices".
KITH_API kith_status kith_knn(const kith_tree* tree, const kith_knn_options* options, kith_result** result);

/// `batch` is valid until this returns. Return 0 to go on; anything else fails the call on every rank.
typedef int (*kith_batch_callback)(void* user, const kith_result* batch);

/// Hands the rows of `kith_knn` to `callback` in tree order, in batches, in the memory where they were computed.
KITH_API kith_status kith_knn_batches(const kith_tree* tree, const kith_knn_options* options,
                                      kith_batch_callback callback, void* user);

typedef struct kith_fof_options {
  size_t size;
  double link_length;
  kith_array labels;  ///< int64
} kith_fof_options;

KITH_API void kith_fof_defaults(kith_fof_options* options, size_t size);

/// Gives "labels": for each point, the smallest index in its group.
KITH_API kith_status kith_fof(const kith_tree* tree, const kith_fof_options* options, kith_result** result);

typedef struct kith_dbscan_options {
  size_t size;
  double eps;
  int64_t min_samples;  ///< A core point has so many points within `eps`, itself among them. By default, 5.
  int64_t return_core;
  kith_array labels;  ///< int64
  kith_array core;    ///< int32
} kith_dbscan_options;

KITH_API void kith_dbscan_defaults(kith_dbscan_options* options, size_t size);

/// Gives "labels": for each point, the smallest index in its cluster, or -1 for noise. With `return_core` it also gives
/// "core", which is 1 for core points and otherwise 0.
KITH_API kith_status kith_dbscan(const kith_tree* tree, const kith_dbscan_options* options, kith_result** result);

typedef struct kith_spanning_tree_options {
  size_t size;
  int64_t min_samples;  ///< By default, 1. Above that, lengths are mutual reachabilities.
} kith_spanning_tree_options;

KITH_API void kith_spanning_tree_defaults(kith_spanning_tree_options* options, size_t size);

/// Gives "i", "j" and "length": this rank's block of the edges, which ascend by (length, i, j).
KITH_API kith_status kith_spanning_tree(const kith_tree* tree, const kith_spanning_tree_options* options,
                                        kith_result** result);

typedef struct kith_radius_options {
  size_t size;
  double radius;
  kith_field radii;  ///< One for each query, in place of `radius`.
  kith_points queries;
  int64_t exclude_self;
  kith_field query_ids;
  kith_array counts;  ///< int64; for `kith_radius_counts`.
  int64_t sort;  ///< 1 sorts each list by (distance, index). With 0, its order may differ between devices and ranks.
  int64_t distances;   ///< 0 leaves them out of the lists.
  int64_t index_type;  ///< KITH_INT64 or KITH_INT32.
} kith_radius_options;

KITH_API void kith_radius_defaults(kith_radius_options* options, size_t size);

/// Gives "counts".
KITH_API kith_status kith_radius_counts(const kith_tree* tree, const kith_radius_options* options,
                                        kith_result** result);

/// Gives "offsets", "distances" and "indices": query `i` has entries `offsets[i]` up to `offsets[i + 1]`.
KITH_API kith_status kith_radius_search(const kith_tree* tree, const kith_radius_options* options,
                                        kith_result** result);

/// The values of `kernel`.
enum { KITH_CUBIC_SPLINE = 0, KITH_WENDLAND_C2 = 1, KITH_WENDLAND_C4 = 2, KITH_WENDLAND_C6 = 3 };
enum { KITH_TOP_HAT = 4, KITH_LINEAR = 5, KITH_QUADRATIC = 6, KITH_GAUSSIAN = 7 };
/// The values of `mode`.
enum { KITH_GATHER = 0, KITH_SCATTER = 1 };

typedef struct kith_density_options {
  size_t size;
  int64_t k;  ///< By default, 32.
  int64_t kernel;
  kith_field masses;
  kith_field field;  ///< Values to average over the kernel.
  kith_points queries;
  kith_array smoothing_lengths;
  kith_array densities;
  kith_array means;
  int64_t weighted;      ///< 1 makes k the weighted number of neighbours, as in SPH codes.
  const double* length;  ///< Points to one smoothing length for all, in place of k.
  kith_field lengths;    ///< In place of k: one for each query or, to scatter, for each of the tree's points.
  int64_t mode;          ///< KITH_GATHER or KITH_SCATTER.
  int64_t exclude_self;
  double gaussian_cutoff;  ///< By default, 3.
} kith_density_options;

KITH_API void kith_density_defaults(kith_density_options* options, size_t size);

/// Gives "smoothing_lengths", "densities" and, with a field, "means".
KITH_API kith_status kith_density(const kith_tree* tree, const kith_density_options* options, kith_result** result);

/// For any function L of a density's results. The fields are its derivatives in those, and are zero by default.
typedef struct kith_density_gradient_options {
  size_t size;
  const kith_density_options* density;  ///< Its arrays are not used.
  kith_field d_densities;
  kith_field d_means;
  kith_field d_smoothing_lengths;
  kith_field found_lengths;  ///< The density's "smoothing_lengths", if you have them, which spares a search.
  kith_array d_points;
  kith_array d_queries;
  kith_array d_masses;
  kith_array d_field;
  kith_array d_lengths;
} kith_density_gradient_options;

KITH_API void kith_density_gradient_defaults(kith_density_gradient_options* options, size_t size);

/// Gives the derivatives of L: "d_points", "d_masses" and, where the density was given those, "d_queries", "d_field"
/// and "d_lengths".
KITH_API kith_status kith_density_gradient(const kith_tree* tree, const kith_density_gradient_options* options,
                                           kith_result** result);

/// The values of `project`.
enum { KITH_PROJECT_NONE = 0, KITH_PROJECT_X = 1, KITH_PROJECT_Y = 2, KITH_PROJECT_Z = 3 };

typedef struct kith_grid_options {
  size_t size;
  const int64_t* cells;  ///< One count for all axes, or one for each that is not projected.
  int64_t cell_count;
  int64_t project;
  const double* low;  ///< The corners of the region. By default it is the box, or else holds all kernels.
  int64_t low_count;
  const double* high;
  int64_t high_count;
  int64_t k;  ///< This and the rest are as in `kith_density_options`.
  int64_t weighted;
  const double* length;
  kith_field lengths;
  int64_t kernel;
  double gaussian_cutoff;
  kith_field masses;
  kith_field field;
} kith_grid_options;

KITH_API void kith_grid_defaults(kith_grid_options* options, size_t size);

/// Gives the members of `kith::Grid` under their names. All but "densities" and "means" are in host memory.
KITH_API kith_status kith_grid(const kith_tree* tree, const kith_grid_options* options, kith_result** result);

/// The values of `line_of_sight`.
enum { KITH_SIGHT_X = 0, KITH_SIGHT_Y = 1, KITH_SIGHT_Z = 2, KITH_SIGHT_MIDPOINT = 3 };

typedef struct kith_pairs_options {
  size_t size;
  const double* edges;  ///< Ascending. A bin holds the pairs with low < distance <= high.
  int64_t edge_count;
  kith_points others;  ///< For cross counts.
  kith_field weights;
  kith_field other_weights;
  const double* pi_edges;  ///< Second bins, along the line of sight. `edges` are then those of r_p.
  int64_t pi_edge_count;
  const double* mu_edges;  ///< Or second bins of the cosine of the angle to it.
  int64_t mu_edge_count;
  int64_t line_of_sight;  ///< By default, KITH_SIGHT_Z.
  int64_t include_zero;   ///< The first bin includes its lower edge, which must be 0.
} kith_pairs_options;

KITH_API void kith_pairs_defaults(kith_pairs_options* options, size_t size);

/// Gives "counts", with weights "weighted", and in a periodic box "correlation" and "projected_correlation" or
/// "multipoles". All are single columns in host memory, in the order of `kith::PairCounts`.
KITH_API kith_status kith_pairs(const kith_tree* tree, const kith_pairs_options* options, kith_result** result);

/// Particles for a catalogue. Every field is optional.
typedef struct kith_particles {
  size_t size;
  kith_points points;  ///< Not read for the tree's own particles.
  kith_field masses;
  kith_field velocities;
  kith_field ids;
  kith_field types;
  kith_field potentials;
  kith_field values;  ///< Anything else to average over each group.
  kith_field softenings;
  kith_field internal_energies;
  kith_field candidates;  ///< Labels, in place of SUBFIND's own candidates for subhaloes.
} kith_particles;

KITH_API void kith_particles_defaults(kith_particles* particles, size_t size);

/// The values of `attach_rule`.
enum { KITH_ATTACH_GADGET = 0, KITH_ATTACH_SWIFT = 1 };

typedef struct kith_catalogue_options {
  size_t size;
  double link_length;
  int64_t min_members;           ///< By default, 20.
  const kith_particles* fields;  ///< Of the tree's points, which link.
  int64_t type_count;            ///< By default, 6.
  const kith_particles* attached;
  int64_t attach_rule;
  const double* overdensities;
  int64_t overdensity_count;
  const kith_particles* background;  ///< Count in overdensity spheres and in nothing else.
  const double* observer;            ///< A position.
  int64_t observer_count;
  int64_t densest;
  int64_t members;  ///< By default, 1.
  int64_t member_indices;
  int64_t subhaloes;  ///< Needs velocities, the gravitational constant, and softenings.
  double gravitational_constant;
  double scale_factor;  ///< By default, 1.
  double hubble_rate;
  double velocity_factor;   ///< Turns the given velocities into peculiar ones. By default, 1.
  const double* softening;  ///< One value, or one for each type.
  int64_t softening_count;
  int64_t density_neighbours;  ///< By default, 64.
  int64_t link_neighbours;     ///< By default, 20.
  int64_t spin;
  int64_t shape;
  int64_t vmax;
  int64_t concentration;
  const double* profile_radii;  ///< Multiples of the radius of the first overdensity sphere.
  int64_t profile_radius_count;
  const double* apertures;  ///< Physical radii.
  int64_t aperture_count;
  int64_t min_samples;  ///< By default, 1. Above that, the groups are the clusters of `kith_dbscan`.
} kith_catalogue_options;

KITH_API void kith_catalogue_defaults(kith_catalogue_options* options, size_t size);

/// Gives the members of `kith::Catalogue` under their names, and those of its subhaloes as "subhaloes.sizes" and so on.
/// Counts such as "total_groups" and "subhaloes.total" are int64 host arrays of one value.
KITH_API kith_status kith_catalogue(const kith_tree* tree, const kith_catalogue_options* options, kith_result** result);

// ---- Moves between the caller's decomposition and Kith's. Both are collective.

/// Sends each row of `count` fields, which have one for each point that this rank gave, to the rank that owns its
/// point. Gives "field0", "field1", ... with `kith_tree_owned_size` rows, in order of index or id, and with the type,
/// width, bits and kind of memory of their fields. `into` is null, or `count` arrays that lend memory for them, which
/// must not overlap the fields.
KITH_API kith_status kith_to_owners(const kith_tree* tree, const kith_field* fields, int64_t count,
                                    const kith_array* into, kith_result** result);

/// The reverse: from a row for each owned point, to one for each point that this rank gave.
KITH_API kith_status kith_to_callers(const kith_tree* tree, const kith_field* fields, int64_t count,
                                     const kith_array* into, kith_result** result);

// ---- Any query by name, for bindings to other languages: they then need none of the options structs above.

/// An option, or the memory lent for a result. Only the value that suits the name is read.
typedef struct kith_argument {
  char name[32];  ///< As in the options struct, or such as "masses" and "attached.points". Skipped if it is empty.
  double number;  ///< Also an integer, a flag or a KITH_ constant.
  kith_points points;
  kith_field field;  ///< Also a list of numbers in host memory, such as "edges". Repeat the name for a list of fields.
  kith_array array;
  kith_batch_callback callback;  ///< With `user`, the argument "callback" of "knn_batches".
  void* user;
} kith_argument;

/// Runs the query or move whose function is `kith_<name>`. Options that are not among the `count` arguments keep their
/// defaults.
KITH_API kith_status kith_query(const kith_tree* tree, const char* name, const kith_argument* arguments, int64_t count,
                                kith_result** result);

#ifdef __cplusplus
}
#endif

#endif
