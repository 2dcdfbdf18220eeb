// Finds the station for a call: on one device, on one of several in this process, or on one MPI rank.
#pragma once

#include "station.hpp"

namespace kith::python::xla {

/// For calls on one rank, which work on XLA's own `stream`. That is null on the CPU.
Station& stationOfStream(void* stream);

/// `comm` is the Fortran handle of a communicator that is never freed, and that nothing else uses. Collective at first.
Station& stationOfProcess(int comm, Memory memory);

/// One shard's place among those that search together.
struct Shard {
  std::int64_t run = 0;  ///< The same for all devices in one run of a program.
  int group = 0;         ///< A mesh with further axes holds several searches.
  int rank = 0;
  int ranks = 1;
  Memory memory = Memory::host;
};

/// The thread that runs this shard becomes one of a `ThreadRanks`, for as long as the result lives. Collective at
/// first.
std::shared_ptr<Station> stationOfShard(const Shard& shard);

/// Of all stations.
void releaseMemory();

}  // namespace kith::python::xla
