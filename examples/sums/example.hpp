// What the two examples share.
#pragma once

#include <mpi.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <kith/kith.hpp>
#include <string_view>

/// The `axis`-th coordinate of point `i` of a sequence that fills the unit cube evenly.
inline double evenly(std::int64_t i, int axis) {
  constexpr double steps[]{0.8191725134, 0.6710436067, 0.5497004779};
  return std::fmod(static_cast<double>(i) * steps[axis], 1.0);
}

/// Runs `work(context)` on all ranks. If nvcc has compiled it, the argument "gpu" chooses that back end.
template <class Work>
int runExample(int argc, char** argv, Work work) {
#ifdef __CUDACC__
  const kith::Backend device = argc > 1 && std::string_view(argv[1]) == "gpu" ? kith::Backend::gpu : kith::Backend::cpu;
#else
  const kith::Backend device = kith::Backend::cpu;
#endif
  MPI_Init(&argc, &argv);
  int status = 0;
  try {
    work(kith::Context({.comm = MPI_COMM_WORLD, .device = device}));
  } catch (const kith::Error& error) {  // on every rank
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  MPI_Finalize();
  return status;
}
