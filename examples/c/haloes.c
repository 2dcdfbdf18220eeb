// Neighbours and haloes of a simulation's own particles, on any number of ranks.
#include <inttypes.h>
#include <kith/kith.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, K = 8 };

static double positions[N][3], distances[N][K];
static int64_t indices[N][K], labels[N];

static void check(kith_status status) {
  if (status == KITH_SUCCESS) return;
  fprintf(stderr, "%s\n", kith_last_error());  // on every rank
  MPI_Finalize();
  exit(1);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int64_t row = 0, i = N * rank; row < N; ++row, ++i) {
    const int64_t seeds[3] = {1237, 4561, 7919};
    for (int axis = 0; axis < 3; ++axis) positions[row][axis] = (double)(i * i * seeds[axis] % 10007) / 100;
  }

  kith_context* context = NULL;
  kith_context_options ranks;
  kith_context_defaults(&ranks, sizeof ranks);
  ranks.comm = MPI_Comm_c2f(MPI_COMM_WORLD);
  check(kith_context_create(&ranks, &context));

  const double box = 100.07;
  const kith_points points = kith_points_strided(positions, N, sizeof positions[0], 3, KITH_FLOAT64, KITH_MEMORY_HOST);
  kith_tree* tree = NULL;
  kith_tree_options space;
  kith_tree_defaults(&space, sizeof space);
  space.box = &box;
  space.box_count = 1;
  check(kith_tree_create(context, &points, &space, &tree));

  // Results can go into your own arrays ...
  kith_knn_options knn;
  kith_knn_defaults(&knn, sizeof knn);
  knn.k = K;
  knn.exclude_self = 1;
  knn.distances = (kith_array){distances, N, K, KITH_FLOAT64, KITH_MEMORY_HOST};
  knn.indices = (kith_array){indices, N, K, KITH_INT64, KITH_MEMORY_HOST};
  check(kith_knn(tree, &knn, NULL));

  kith_fof_options fof;
  kith_fof_defaults(&fof, sizeof fof);
  fof.link_length = 5;
  fof.labels = (kith_array){labels, N, 1, KITH_INT64, KITH_MEMORY_HOST};
  check(kith_fof(tree, &fof, NULL));

  // ... or stay in a kith_result, by name.
  kith_result* haloes = NULL;
  kith_array total;
  kith_catalogue_options catalogue;
  kith_catalogue_defaults(&catalogue, sizeof catalogue);
  catalogue.link_length = 5;
  catalogue.min_members = 10;
  check(kith_catalogue(tree, &catalogue, &haloes));
  check(kith_result_get(haloes, "total_groups", &total));

  printf("rank %d: nearest %" PRId64 " at %.6f, label %" PRId64 ", %" PRId64 " haloes\n", rank, indices[0][0],
         distances[0][0], labels[0], *(const int64_t*)total.data);

  kith_result_destroy(haloes);
  kith_tree_destroy(tree);
  kith_context_destroy(context);
  MPI_Finalize();
  return 0;
}
