// Every call of the C interface against brute force, on three ranks. Coordinates are whole, so arithmetic is exact.
#include <kith/kith.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define SUCCEEDS(call) CHECK((call) == KITH_SUCCESS)
#define REFUSES(call, text) CHECK((call) == KITH_ERROR_INVALID_ARGUMENT && strstr(kith_last_error(), text) != NULL)
#define OPTIONS(name)            \
  kith_##name##_options options; \
  kith_##name##_defaults(&options, sizeof options)

enum { N = 100, ALL = 3 * N, K = 4, BOX = 32 };

static struct Particle {
  int32_t tag;
  float position[3];
  double mass;
} all[ALL];
static int rank, first;
static long held_blocks, blocks_given;

static void check(int holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s (%s)\n", line, what, kith_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static int square(int i, int j) {
  int sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const int apart = abs((int)(all[i].position[axis] - all[j].position[axis]));
    sum += apart < BOX - apart ? apart * apart : (BOX - apart) * (BOX - apart);
  }
  return sum;
}

/// The place of j among the neighbours of i.
static int place(int i, int64_t j) {
  int before = 0;
  for (int other = 0; other < ALL; ++other) before += square(i, other) * ALL + other < square(i, (int)j) * ALL + j;
  return before;
}

static const void* get(const kith_result* result, const char* name) {
  kith_array array;
  SUCCEEDS(kith_result_get(result, name, &array));
  return array.data;
}

static kith_field masses(void) {
  return (kith_field){&all[first].mass, N, sizeof all[0], 1, KITH_FLOAT64, KITH_MEMORY_HOST};
}

static int check_rows(void* rows_seen, const kith_result* batch) {
  kith_array queries;
  SUCCEEDS(kith_result_get(batch, "query_indices", &queries));
  const int64_t* indices = get(batch, "indices");
  for (int i = 0; i < queries.rows * K; ++i) CHECK(place((int)((int64_t*)queries.data)[i / K], indices[i]) == i % K);
  *(int*)rows_seen += (int)queries.rows;
  return 0;
}

static int give_up(void* user, const kith_result* batch) { return user == NULL && batch != NULL ? 42 : 0; }

static void test_knn(const kith_tree* tree) {
  const kith_field attribute = masses();
  kith_result* result = NULL;
  float distances[N * K];
  OPTIONS(knn);
  options.k = K;
  options.attributes = &attribute;
  options.attribute_count = 1;
  SUCCEEDS(kith_knn(tree, &options, &result));
  SUCCEEDS(kith_result_copy(result, "distances", distances, sizeof distances));
  const int64_t* indices = get(result, "indices");
  const double* values = get(result, "attribute0");
  for (int i = 0; i < N * K; ++i) {
    CHECK(place(first + i / K, indices[i]) == i % K && values[i] == all[indices[i]].mass);
    CHECK(distances[i] == sqrtf((float)square(first + i / K, (int)indices[i])));
  }
  REFUSES(kith_result_copy(result, "distances", distances, 4), "bytes");
  REFUSES(kith_result_copy(result, "labels", distances, 4), "it has distances, indices, attribute0");
  kith_result_destroy(result);

  int rows = 0;
  SUCCEEDS(kith_knn_batches(tree, &options, check_rows, &rows));
  MPI_Allreduce(MPI_IN_PLACE, &rows, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(rows == ALL);
  CHECK(kith_knn_batches(tree, &options, give_up, NULL) == KITH_ERROR_INTERNAL && strstr(kith_last_error(), "42"));
}

static void test_bytes(const kith_tree* tree) {
  uint8_t bytes[N];
  for (int i = 0; i < N; ++i) bytes[i] = (uint8_t)(first + i);
  const kith_field attribute = {bytes, N, 1, 1, KITH_UINT8, KITH_MEMORY_HOST};
  kith_result* result = NULL;
  OPTIONS(knn);
  options.k = K;
  options.attributes = &attribute;
  options.attribute_count = 1;
  SUCCEEDS(kith_knn(tree, &options, &result));
  const int64_t* indices = get(result, "indices");
  const int32_t* values = get(result, "attribute0");
  for (int i = 0; i < N * K; ++i) CHECK(values[i] == indices[i] % 256);
  kith_result_destroy(result);
}

static void test_by_name(const kith_tree* tree) {
  int64_t indices[N * K];
  kith_result* result = NULL;
  kith_argument given[] = {{.name = "k", .number = K},
                           {.name = "attributes", .field = masses()},
                           {.name = ""},
                           {.name = "attributes", .field = masses()},
                           {.name = "indices", .array = {indices, N, K, KITH_INT64, KITH_MEMORY_HOST}}};
  SUCCEEDS(kith_query(tree, "knn", given, 5, &result));
  const double* values = get(result, "attribute1");
  for (int i = 0; i < N * K; ++i) CHECK(place(first + i / K, indices[i]) == i % K && values[i] == all[indices[i]].mass);
  kith_result_destroy(result);

  int rows = 0;
  given[1] = (kith_argument){.name = "callback", .callback = check_rows, .user = &rows};
  SUCCEEDS(kith_query(tree, "knn_batches", given, 2, NULL));
  MPI_Allreduce(MPI_IN_PLACE, &rows, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(rows == ALL);

  REFUSES(kith_query(tree, rank == 1 ? "kNN" : "knn", given, 1, NULL), "there is no query 'kNN'");
  REFUSES(kith_query(tree, "fof", given, 1, NULL), "fof has no option 'k'");
  REFUSES(kith_query(tree, "knn", NULL, 1, NULL), "the arguments are null");
  REFUSES(kith_query(tree, "knn_batches", given, 1, NULL), "needs a callback");
  given[1] = given[0];
  REFUSES(kith_query(tree, "knn", given, 2, NULL), "k is given twice");
  given[0].number = 2.5;
  REFUSES(kith_query(tree, "knn", given, 1, NULL), "k must be an integer, not 2.5");
  given[0] = (kith_argument){.name = "kernel", .number = 77};
  REFUSES(kith_query(tree, "density", given, 1, NULL), "77 is not a valid kernel");
}

static void test_groups(const kith_tree* tree) {
  int labels[ALL], sizes[ALL] = {0};
  double group_masses[ALL] = {0};
  for (int i = 0; i < ALL; ++i) labels[i] = i;
  for (int changed = 1; changed;) {
    changed = 0;
    for (int pair = 0; pair < ALL * ALL; ++pair) {
      const int i = pair / ALL, j = pair % ALL;
      if (labels[j] < labels[i] && square(i, j) <= 9) labels[i] = labels[j], changed = 1;
    }
  }
  for (int i = 0; i < ALL; ++i) ++sizes[labels[i]], group_masses[labels[i]] += all[i].mass;

  kith_result* result = NULL;
  kith_fof_options fof;
  kith_fof_defaults(&fof, sizeof fof);
  fof.link_length = 3;
  SUCCEEDS(kith_fof(tree, &fof, &result));
  for (int i = 0; i < N; ++i) CHECK(((const int64_t*)get(result, "labels"))[i] == labels[first + i]);
  kith_result_destroy(result);

  kith_particles fields;
  kith_particles_defaults(&fields, sizeof fields);
  fields.masses = masses();
  OPTIONS(catalogue);
  options.link_length = 3;
  options.min_members = 3;
  options.fields = &fields;
  SUCCEEDS(kith_catalogue(tree, &options, &result));
  int64_t listed = 0;
  for (int i = 0; i < ALL; ++i) listed += sizes[i] >= 3;
  CHECK(listed > 5 && *(const int64_t*)get(result, "total_groups") == listed);
  kith_array mine;
  SUCCEEDS(kith_result_get(result, "labels", &mine));
  for (int group = 0; group < mine.rows; ++group) {
    CHECK(((const double*)get(result, "masses"))[group] == group_masses[((int64_t*)mine.data)[group]]);
  }
  kith_result_destroy(result);
}

/// The spanning tree is checked by Prim's method, and DBSCAN by what makes a point a core point or noise.
static void test_clusters(const kith_tree* tree) {
  int is_core[ALL];
  for (int i = 0; i < ALL; ++i) {
    int near = 0;
    for (int j = 0; j < ALL; ++j) near += square(i, j) <= 16;
    is_core[i] = near >= 4;
  }
  int32_t core[N];
  kith_result* result = NULL;
  OPTIONS(dbscan);
  options.eps = 4;
  options.min_samples = 4;
  options.return_core = 1;
  options.core = (kith_array){core, N, 1, KITH_INT32, KITH_MEMORY_HOST};
  SUCCEEDS(kith_dbscan(tree, &options, &result));
  for (int i = 0; i < N; ++i) {
    int is_member = 0;
    for (int j = 0; j < ALL; ++j) is_member |= is_core[j] && square(first + i, j) <= 16;
    CHECK(core[i] == is_core[first + i] && (((const int64_t*)get(result, "labels"))[i] >= 0) == is_member);
  }
  kith_result_destroy(result);

  double least[ALL], total = 0;  // negative for the points that are in the tree
  for (int i = 0; i < ALL; ++i) least[i] = i == 0 ? 0 : 1e9;
  for (int step = 0; step < ALL; ++step) {
    int next = -1;
    for (int i = 0; i < ALL; ++i) next = least[i] >= 0 && (next < 0 || least[i] < least[next]) ? i : next;
    total += least[next];
    least[next] = -1;
    for (int i = 0; i < ALL; ++i) least[i] = square(i, next) < least[i] ? square(i, next) : least[i];
  }
  kith_spanning_tree_options spanning;
  kith_spanning_tree_defaults(&spanning, sizeof spanning);
  SUCCEEDS(kith_spanning_tree(tree, &spanning, &result));
  const int64_t *i = get(result, "i"), *j = get(result, "j");
  double sum = 0;
  for (int edge = 0; edge < N - (first + N == ALL); ++edge) sum += square((int)i[edge], (int)j[edge]);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CHECK(sum == total);
  kith_result_destroy(result);
}

static void test_radius_and_pairs(const kith_tree* tree) {
  int64_t counts[N], total = 0;
  kith_result* result = NULL;
  OPTIONS(radius);
  options.radius = 5;
  options.counts = (kith_array){counts, N, 1, KITH_INT64, KITH_MEMORY_HOST};
  SUCCEEDS(kith_radius_counts(tree, &options, NULL));
  SUCCEEDS(kith_radius_search(tree, &options, &result));
  const int64_t *offsets = get(result, "offsets"), *indices = get(result, "indices");
  for (int i = 0; i < N; ++i) {
    int inside = 0;
    for (int j = 0; j < ALL; ++j) inside += square(first + i, j) <= 25;
    CHECK(counts[i] == inside && offsets[i + 1] - offsets[i] == inside);
    for (int entry = 0; entry < inside; ++entry) CHECK(place(first + i, indices[offsets[i] + entry]) == entry);
  }

  kith_result* narrow = NULL;
  options.distances = 0;
  options.index_type = KITH_INT32;
  SUCCEEDS(kith_radius_search(tree, &options, &narrow));
  const int32_t* narrow_indices = get(narrow, "indices");
  for (int64_t entry = 0; entry < offsets[N]; ++entry) CHECK(narrow_indices[entry] == indices[entry]);
  kith_result_destroy(narrow);
  kith_result_destroy(result);

  const double edges[] = {2, 5};
  kith_pairs_options pairs;
  kith_pairs_defaults(&pairs, sizeof pairs);
  pairs.edges = edges;
  pairs.edge_count = 2;
  SUCCEEDS(kith_pairs(tree, &pairs, &result));
  for (int pair = 0; pair < ALL * ALL; ++pair) {
    total += square(pair / ALL, pair % ALL) > 4 && square(pair / ALL, pair % ALL) <= 25;
  }
  CHECK(*(const int64_t*)get(result, "counts") == total / 2);
  kith_result_destroy(result);

  const double cosines[] = {0, 0.5, 1};
  pairs.mu_edges = cosines;
  pairs.mu_edge_count = 3;
  CHECK(pairs.line_of_sight == KITH_SIGHT_Z);
  SUCCEEDS(kith_pairs(tree, &pairs, &result));
  const int64_t* by_angle = get(result, "counts");
  CHECK(by_angle[0] > 0 && by_angle[1] > 0 && by_angle[0] + by_angle[1] == total / 2);
  kith_result_destroy(result);
}

static void test_density(const kith_tree* tree) {
  kith_result* result = NULL;
  OPTIONS(density);
  options.kernel = KITH_WENDLAND_C2;
  options.masses = masses();
  SUCCEEDS(kith_density(tree, &options, &result));
  double h = 0, density = 0;
  for (int j = 0; j < ALL; ++j) h = place(first, j) == 31 ? sqrt(square(first, j)) : h;
  for (int j = 0; j < ALL; ++j) {
    const double q = fmin(sqrt(square(first, j)) / h, 1);
    density += all[j].mass * 21 / (2 * acos(-1) * h * h * h) * pow(1 - q, 4) * (1 + 4 * q);
  }
  CHECK(*(const float*)get(result, "smoothing_lengths") == (float)h);
  CHECK(fabs(*(const float*)get(result, "densities") / density - 1) < 1e-5);
  kith_result_destroy(result);
}

static void test_scatter_and_gradient(const kith_tree* tree) {
  const double h = 7;
  kith_result* result = NULL;
  OPTIONS(density);
  options.kernel = KITH_LINEAR;
  options.length = &h;
  options.mode = KITH_SCATTER;
  options.exclude_self = 1;
  options.masses = masses();
  double density = 0;
  for (int j = 0; j < ALL; ++j) {
    if (j != first) density += all[j].mass * 3 / (acos(-1) * h * h * h) * fmax(1 - sqrt(square(first, j)) / h, 0);
  }
  SUCCEEDS(kith_density(tree, &options, &result));
  CHECK(fabs(*(const float*)get(result, "densities") / density - 1) < 1e-5);
  kith_result_destroy(result);

  /* With one length for all, sum(mass * density) has the derivative `density` in the mass that scatters. */
  kith_density_gradient_options gradient;
  kith_density_gradient_defaults(&gradient, sizeof gradient);
  gradient.density = &options;
  gradient.d_densities = masses();
  SUCCEEDS(kith_density_gradient(tree, &gradient, &result));
  CHECK(fabs(*(const float*)get(result, "d_masses") / density - 1) < 1e-5);
  kith_result_destroy(result);
}

static void test_grid(const kith_tree* tree) {
  const int64_t cells[] = {5, 2};
  const double h = 1e-3, low = -0.5, high = BOX - 0.5;
  kith_result* result = NULL;
  OPTIONS(grid);
  options.cells = cells;
  options.cell_count = 2;
  options.project = KITH_PROJECT_Z;
  options.low = &low;
  options.high = &high;
  options.low_count = options.high_count = 1;
  options.length = &h;
  options.masses = masses();
  SUCCEEDS(kith_grid(tree, &options, &result));
  const int64_t plane = *(const int64_t*)get(result, "first_plane");
  double mass = 0;
  for (int j = 0; j < ALL; ++j) {
    const int inside = (int)((all[j].position[0] - low) * 5 / BOX) == plane && all[j].position[1] - low < BOX / 2.0;
    mass += inside ? all[j].mass : 0;
  }
  CHECK(mass > 0 && fabs(*(const double*)get(result, "densities") * BOX * BOX / 10 / mass - 1) < 1e-12);
  kith_result_destroy(result);
}

static void test_moves(const kith_tree* tree) {
  int16_t given[N][3], back[N][3];
  for (int i = 0; i < 3 * N; ++i) given[i / 3][i % 3] = (int16_t)(3 * first + i);
  kith_field fields[] = {{given, N, sizeof given[0], 3, KITH_INT16, KITH_MEMORY_HOST}, masses()};
  kith_result* result = NULL;
  kith_array owned;
  SUCCEEDS(kith_to_owners(tree, fields, 2, NULL, &result));
  SUCCEEDS(kith_result_get(result, "field0", &owned));
  CHECK(owned.rows == kith_tree_owned_size(tree) && owned.columns == 3 && owned.type == KITH_INT16);
  const double* owned_masses = get(result, "field1");
  for (int i = 0; i < owned.rows; ++i) CHECK(owned_masses[i] == all[((int16_t (*)[3])owned.data)[i][2] / 3].mass);

  const kith_field rows = {owned.data, owned.rows, sizeof given[0], 3, KITH_INT16, KITH_MEMORY_HOST};
  const kith_array lent = {back, N, 3, KITH_INT16, KITH_MEMORY_HOST};
  SUCCEEDS(kith_to_callers(tree, &rows, 1, &lent, NULL));
  CHECK(memcmp(back, given, sizeof given) == 0);
  kith_result_destroy(result);

  REFUSES(kith_to_owners(tree, rank == 1 ? NULL : fields, 2, NULL, NULL), "fields is null");
  fields[1].count -= rank == 2;
  REFUSES(kith_to_owners(tree, fields, 2, NULL, NULL), "field 1 has 99 rows, but rank 2 gave 100 points");
}

static void test_update(kith_tree* tree, const kith_points* points) {
  const float x = all[150].position[0];
  all[150].position[0] = NAN;
  REFUSES(kith_tree_update(tree, points), "point 150");
  all[150].position[0] = x;
  REFUSES(kith_tree_update(tree, rank == 1 ? NULL : points), "points is null");
  test_knn(tree);

  for (int i = 0; i < ALL; ++i) all[i].position[i % 3] = (float)(((int)all[i].position[i % 3] + 1) % BOX);
  SUCCEEDS(kith_tree_update(tree, points));
  test_knn(tree);
  test_groups(tree);
  test_moves(tree);
}

static void test_failures_and_sizes(kith_context* context, const kith_tree* tree, const kith_points* points) {
  kith_tree* none = NULL;
  kith_result* result = (kith_result*)&none;
  OPTIONS(knn);
  options.k = K;
  REFUSES(kith_knn(NULL, &options, &result), "the tree is null");
  CHECK(result == NULL);
  REFUSES(kith_tree_create(context, rank == 1 ? NULL : points, NULL, &none), "points is null");
  options.index_type = rank == 2 ? 99 : KITH_INT64;
  REFUSES(kith_knn(tree, &options, NULL), "99 is not a valid type");
  options.size = 0;
  REFUSES(kith_knn(tree, &options, NULL), "defaults function");

  // From an earlier release, whose struct ended after k: what follows is neither written nor read.
  memset(&options, 0x55, sizeof options);
  kith_knn_defaults(&options, offsetof(kith_knn_options, queries));
  options.k = K;
  CHECK(options.exclude_self == 0x5555555555555555);
  SUCCEEDS(kith_knn(tree, &options, NULL));

  struct {
    kith_fof_options known;
    int64_t added;
  } later;
  kith_fof_defaults(&later.known, sizeof later);
  later.known.link_length = 1;
  SUCCEEDS(kith_fof(tree, &later.known, NULL));
  later.added = 1;
  REFUSES(kith_fof(tree, &later.known, NULL), "does not have");
}

static void* allocate(void* user, size_t bytes, int64_t memory, void* stream) {
  CHECK(user == &rank && memory == KITH_MEMORY_HOST && stream == NULL);
  ++held_blocks, ++blocks_given;
  return malloc(bytes);
}

static void deallocate(void* user, void* block, size_t bytes, int64_t memory, void* stream) {
  (void)user, (void)bytes, (void)memory, (void)stream;
  --held_blocks;
  free(block);
}

int main(int argc, char** argv) {
  kith_context* context = NULL;
  OPTIONS(context);
  options.comm = 0;
  REFUSES(kith_context_create(&options, &context), "MPI_Init");

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  first = rank * N;
  uint32_t state = 1;
  for (int i = 0; i < ALL; ++i) {
    for (int axis = 0; axis < 3; ++axis) all[i].position[axis] = (float)((state = state * 1664525 + 1013904223) >> 27);
    all[i].mass = 1 + i % 7;
  }

  options.comm = MPI_Comm_c2f(MPI_COMM_WORLD);
  options.device = rank == 1 ? 7 : KITH_BACKEND_CPU;
  REFUSES(kith_context_create(&options, &context), "7 is not a valid back end");
  options.device = KITH_BACKEND_CPU;
  options.user = &rank;
  options.allocate = allocate;
  options.deallocate = deallocate;
  SUCCEEDS(kith_context_create(&options, &context));

  const double box[] = {BOX, BOX, BOX};
  const kith_points points =
      kith_points_strided(all[first].position, N, sizeof all[0], 3, KITH_FLOAT32, KITH_MEMORY_HOST);
  kith_tree* tree = NULL;
  kith_tree_options space;
  kith_tree_defaults(&space, sizeof space);
  space.box = box;
  space.box_count = 3;
  SUCCEEDS(kith_tree_create(context, &points, &space, &tree));

  test_failures_and_sizes(context, tree, &points);
  test_knn(tree);
  test_bytes(tree);
  test_by_name(tree);
  test_groups(tree);
  test_radius_and_pairs(tree);
  test_density(tree);
  test_scatter_and_gradient(tree);
  test_grid(tree);
  test_clusters(tree);
  test_moves(tree);
  test_update(tree, &points);

  kith_tree_destroy(tree);
  SUCCEEDS(kith_context_release_memory(context));
  CHECK(blocks_given > 0 && held_blocks == 0);
  kith_context_destroy(context);
  CHECK(strcmp(kith_version(), KITH_VERSION) == 0);
  MPI_Finalize();
  puts("passed");
  return 0;
}
