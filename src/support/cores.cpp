#include "support/cores.hpp"

#include <omp.h>
#include <sched.h>

#include "support/environment.hpp"

namespace kith {

Cores availableCores() {
  // OpenMP is asked for the count, since under OMP_PROC_BIND it has already pinned this thread to one core.
  Cores cores{.count = omp_get_num_procs(),
              .requested = environmentText("OMP_NUM_THREADS").empty() ? 0 : omp_get_max_threads()};
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) {
    while (cores.first < CPU_SETSIZE && !CPU_ISSET(cores.first, &mask)) ++cores.first;
  }
  return cores;
}

}  // namespace kith
