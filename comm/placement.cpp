#include "comm/placement.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "support/environment.hpp"

namespace kith::comm {

int launcherLocalRank() {
  // Slurm comes last, because an mpirun inside an allocation starts its helpers with srun.
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
                           "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    const std::string text = environmentText(name);
    int rank = -1;
    std::from_chars(text.data(), text.data() + text.size(), rank);
    if (rank >= 0) return rank;
  }
  return -1;
}

bool launcherSpreadsRanks(std::span<const int> launcherRanks, int gpus) {
  std::set<int> taken;
  for (const int rank : launcherRanks) {
    if (rank < 0 || gpus < 1) return false;
    taken.insert(rank % gpus);
  }
  return taken.size() == std::min<std::size_t>(launcherRanks.size(), gpus);
}

}  // namespace kith::comm
