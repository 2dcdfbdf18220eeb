// Ranks as POSIX threads, with no MPI. The points lie on a ring, each rank's between those of the others.
#include <kith/kith.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define SUCCEEDS(call) CHECK((call) == KITH_SUCCESS)
#define REFUSES(call, text) CHECK((call) == KITH_ERROR_INVALID_ARGUMENT && strstr(kith_last_error(), text) != NULL)

enum { RANKS = 3, N = 100 };

static kith_thread_ranks* ranks;

static void check(int holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s (%s)\n", line, what, kith_last_error());
  abort();
}

static void* run_rank(void* number) {
  const int rank = *(const int*)number;
  kith_context* context = NULL;
  kith_context_options options;
  kith_context_defaults(&options, sizeof options);
  options.thread_ranks = ranks;
  REFUSES(kith_context_create(&options, &context), "no rank -1");
  options.rank = RANKS;
  REFUSES(kith_context_create(&options, &context), "rank");
  options.rank = rank;
  options.comm = 0;
  REFUSES(kith_context_create(&options, &context), "not both");
  options.comm = KITH_NO_COMM;
  options.device = rank == 1 ? 7 : KITH_BACKEND_CPU;
  REFUSES(kith_context_create(&options, &context), "7 is not a valid back end");
  options.device = KITH_BACKEND_CPU;
  SUCCEEDS(kith_context_create(&options, &context));

  const double box = RANKS * N;
  double x[N];
  for (int i = 0; i < N; ++i) x[i] = RANKS * i + rank;
  const kith_points points = kith_points_strided(x, N, sizeof x[0], 1, KITH_FLOAT64, KITH_MEMORY_HOST);
  kith_tree* tree = NULL;
  kith_tree_options space;
  kith_tree_defaults(&space, sizeof space);
  space.box = &box;
  space.box_count = 1;
  SUCCEEDS(kith_tree_create(context, &points, &space, &tree));

  int64_t counts[N];
  kith_radius_options radius;
  kith_radius_defaults(&radius, sizeof radius);
  radius.radius = 2;
  radius.counts = (kith_array){counts, N, 1, KITH_INT64, KITH_MEMORY_HOST};
  SUCCEEDS(kith_radius_counts(tree, &radius, NULL));
  for (int i = 0; i < N; ++i) CHECK(counts[i] == 5);

  kith_statistics counted;
  double seconds = 0;
  SUCCEEDS(kith_context_statistics(context, &counted, sizeof counted));
  CHECK(counted.owned_points == kith_tree_owned_size(tree) && counted.bytes_sent > 0 && counted.peak_bytes > 0);
  CHECK(counted.collectives > 0 && counted.messages > 0 && counted.seconds_waiting > 0);
  SUCCEEDS(kith_context_phase_seconds(context, "build", &seconds));
  CHECK(seconds > 0);
  SUCCEEDS(kith_context_reset_statistics(context));
  SUCCEEDS(kith_context_statistics(context, &counted, sizeof counted));
  CHECK(counted.collectives == 0 && counted.bytes_sent == 0);

  kith_tree_destroy(tree);
  kith_context_destroy(context);
  return NULL;
}

int main(void) {
  pthread_t threads[RANKS];
  int numbers[RANKS];
  REFUSES(kith_thread_ranks_create(0, &ranks), "ranks");
  SUCCEEDS(kith_thread_ranks_create(RANKS, &ranks));
  for (int rank = 0; rank < RANKS; ++rank) {
    numbers[rank] = rank;
    CHECK(pthread_create(&threads[rank], NULL, run_rank, &numbers[rank]) == 0);
  }
  for (int rank = 0; rank < RANKS; ++rank) pthread_join(threads[rank], NULL);
  kith_thread_ranks_destroy(ranks);
  puts("passed");
  return 0;
}
