#include "comm/placement.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "comm/communicator.hpp"
#include "support/cores.hpp"
#include "support/environment.hpp"

namespace kith::comm {

HostShare shareHost(Communicator& comm) {
  struct Place {
    std::size_t host;
    int firstCore;
    int cores;
    std::int64_t launcherRank;
  };
  const Cores cores = availableCores();
  HostShare share;
  share.launcherRank = comm.areThreads() ? -1 : launcherLocalRank();
  const Place mine{std::hash<std::string>{}(hostName()), cores.first, cores.count, share.launcherRank};
  int sharers = 0;
  for (const Place& other : comm.allGather<Place>({&mine, 1})) {
    if (other.host != mine.host) continue;
    share.launcherRanks.push_back(static_cast<int>(other.launcherRank));
    if (other.firstCore == mine.firstCore && other.cores == mine.cores) ++sharers;
  }
  share.threads = cores.requested > 0 ? cores.requested : std::max(cores.count / sharers, 1);
  return share;
}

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
