#pragma once

namespace kith {

struct Cores {
  int count = 1;      ///< That this process may run on.
  int first = 0;      ///< The lowest-numbered of them.
  int requested = 0;  ///< Threads asked for by OMP_NUM_THREADS, or 0.
};

Cores availableCores();

}  // namespace kith
