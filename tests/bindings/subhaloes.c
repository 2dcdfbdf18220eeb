// Subhaloes and their properties through the C interface, on one rank. A block of 9 x 5 x 3 particles is at rest, a
// cube of 27 passes beside it, and two gas particles lie inside it, of which the second is too hot to be bound.
#include <kith/kith.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define FIELD(array, width, type) \
  (kith_field) { array, sizeof(array) / sizeof(*(array)), sizeof(*(array)), width, type, KITH_MEMORY_HOST }

enum { HOST = 135, SATELLITE = 27, N = HOST + SATELLITE };

static double positions[N][3], velocities[N][3];
static int32_t labels[N];
static kith_result* result;

static void check(int holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s (%s)\n", line, what, kith_last_error());
  exit(1);
}

static double value(const char* name, int row, int column) {
  kith_array array;
  CHECK(kith_result_get(result, name, &array) == KITH_SUCCESS && row < array.rows && column < array.columns);
  const int64_t at = row * array.columns + column;
  return array.type == KITH_INT64 ? (double)((const int64_t*)array.data)[at] : ((const double*)array.data)[at];
}

static int near(double actual, double expected) { return fabs(actual - expected) < 1e-8; }

static void make_particles(void) {
  for (int i = 0; i < N; ++i) {
    const int j = i - HOST;
    const int in_host[3] = {i % 9 - 4, i / 9 % 5 - 2, i / 45 - 1};
    const int in_satellite[3] = {5 + j % 3, j / 3 % 3 - 1, j / 9 - 1};
    for (int axis = 0; axis < 3; ++axis) positions[i][axis] = j < 0 ? in_host[axis] : in_satellite[axis];
    velocities[i][1] = j < 0 ? 0 : 100;
    labels[i] = j < 0 ? -1 : 0;
  }
}

static void check_result(void) {
  CHECK(value("total_groups", 0, 0) == 1 && value("subhalo_counts", 0, 0) == 2 && value("first_subhaloes", 0, 0) == 0);
  CHECK(value("subhaloes.total", 0, 0) == 2 && value("subhaloes.first", 0, 0) == 0);
  CHECK(value("subhaloes.sizes", 0, 0) == HOST + 1 && value("subhaloes.sizes", 1, 0) == SATELLITE);
  CHECK(value("subhaloes.offsets", 1, 0) == HOST + 1 && value("subhaloes.ranks", 1, 0) == 1);
  CHECK(value("subhaloes.positions", 1, 0) == 6 && value("subhaloes.most_bound_ids", 1, 0) == HOST + 13);
  CHECK(value("member_ids", HOST + 1, 0) == HOST + 13 && value("member_indices", N + 1, 0) == N + 1);
  CHECK(near(value("subhaloes.velocities", 1, 1), 50));
  CHECK(near(value("subhaloes.velocity_dispersions", 1, 0), 0.1 * 0.5 * sqrt(2.0 / 3)));
  CHECK(near(value("subhaloes.vmax", 1, 0), sqrt(2 * 27 / (0.5 * sqrt(3)))));
  CHECK(near(value("subhaloes.axis_ratios", 0, 0), sqrt(0.3)) && near(value("subhaloes.axes", 0, 4), 1));
  CHECK(near(value("subhaloes.aperture_masses", 1, 0), 7) && value("subhaloes.profiles", 1, 0) == SATELLITE);
  CHECK(value("profiles", 0, 0) == N + 2 && value("concentrations", 0, 0) > 1 && value("vmax", 0, 0) > 0);
  CHECK(value("spins", 0, 2) > 0 && value("spin_parameters", 0, 0) > 0);
}

int main(void) {
  make_particles();
  kith_context* context = NULL;
  kith_tree* tree = NULL;
  const kith_points points = kith_points_strided(positions, N, sizeof positions[0], 3, KITH_FLOAT64, KITH_MEMORY_HOST);
  CHECK(kith_context_create(NULL, &context) == KITH_SUCCESS);
  CHECK(kith_tree_create(context, &points, NULL, &tree) == KITH_SUCCESS);

  const double at_rest[2][3] = {{0}}, softenings[] = {0.2, 0.2}, energies[] = {1, 1e4};
  const int32_t no_labels[] = {-1, -1};
  kith_particles dark, gas;
  kith_particles_defaults(&dark, sizeof dark);
  kith_particles_defaults(&gas, sizeof gas);
  dark.velocities = FIELD(velocities, 3, KITH_FLOAT64);
  dark.candidates = FIELD(labels, 1, KITH_INT32);
  gas.points = kith_points_strided(at_rest, 2, sizeof at_rest[0], 3, KITH_FLOAT64, KITH_MEMORY_HOST);
  gas.velocities = FIELD(at_rest, 3, KITH_FLOAT64);
  gas.candidates = FIELD(no_labels, 1, KITH_INT32);
  gas.softenings = FIELD(softenings, 1, KITH_FLOAT64);
  gas.internal_energies = FIELD(energies, 1, KITH_FLOAT64);

  const double softening = 0.1, density = 0.01, multiple = 1, aperture = 0.6;
  kith_catalogue_options options;
  kith_catalogue_defaults(&options, sizeof options);
  CHECK(options.density_neighbours == 64 && options.link_neighbours == 20 && options.scale_factor == 1);
  options.link_length = 1;
  options.fields = &dark;
  options.attached = &gas;
  options.subhaloes = options.member_indices = 1;
  options.spin = options.shape = options.vmax = options.concentration = 1;
  options.gravitational_constant = 2;
  options.scale_factor = options.velocity_factor = 0.5;
  options.hubble_rate = 0.1;
  options.overdensities = &density;
  options.profile_radii = &multiple;
  options.apertures = &aperture;
  options.overdensity_count = options.profile_radius_count = options.aperture_count = 1;
  CHECK(kith_catalogue(tree, &options, &result) == KITH_ERROR_INVALID_ARGUMENT);
  CHECK(strstr(kith_last_error(), "need a softening length") != NULL);

  options.softening = &softening;
  options.softening_count = 1;
  CHECK(kith_catalogue(tree, &options, &result) == KITH_SUCCESS);
  check_result();

  kith_result_destroy(result);
  kith_tree_destroy(tree);
  kith_context_destroy(context);
  puts("passed");
  return 0;
}
