// Neighbours and haloes of a simulation's own particles, on any number of ranks.
#include <mpi.h>

#include <cinttypes>
#include <cstdio>
#include <kith/kith.hpp>
#include <vector>

struct Particle {
  double position[3];
  double mass;
};

void analyse() {
  const kith::Context context({.comm = MPI_COMM_WORLD});

  constexpr std::int64_t n = 1000;
  std::vector<Particle> particles;
  for (std::int64_t i = n * context.rank(); i < n * (context.rank() + 1); ++i) {
    const auto scatter = [i](std::int64_t seed) { return static_cast<double>(i * i * seed % 10007) / 100; };
    particles.push_back({{scatter(1237), scatter(4561), scatter(7919)}, 2.0});
  }

  const auto points = kith::Points::strided(particles[0].position, n, sizeof(Particle));
  const kith::Tree tree(context, points, {.box = kith::Box::periodic(100.07)});

  const kith::Neighbours nearest = tree.knn({.k = 8, .exclude_self = true});
  const kith::Array labels = tree.fof({.link_length = 5});
  const auto masses = kith::Field::strided(&particles[0].mass, n, sizeof(Particle));
  const kith::Catalogue haloes = tree.catalogue({.link_length = 5, .min_members = 10, .fields = {.masses = masses}});

  std::printf("rank %d: nearest %" PRId64 " at %.6f, label %" PRId64 ", %" PRId64 " haloes\n", context.rank(),
              nearest.indices.as<std::int64_t>()[0], nearest.distances.as<double>()[0], labels.as<std::int64_t>()[0],
              haloes.total_groups);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 0;
  try {
    analyse();
  } catch (const kith::Error& error) {  // on every rank
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  MPI_Finalize();
  return status;
}
