// Which of a host's cores and GPUs each of its ranks takes.
#pragma once

#include <span>
#include <vector>

namespace kith::comm {

class Communicator;

/// A rank's place among those on its host.
struct HostShare {
  int threads = 1;  ///< OMP_NUM_THREADS, or else its part of the cores. Ranks that are bound to the same divide them.
  int launcherRank = -1;
  std::vector<int> launcherRanks;  ///< Of all the ranks on the host.
};

/// Collective.
HostShare shareHost(Communicator& comm);

/// This process's number among all that the launcher started on its host, or -1 if the launcher does not say.
int launcherLocalRank();

/// Whether the ranks of one communicator on a host should go by `launcherRanks`, their numbers from the launcher, to
/// pick among its `gpus`. Those numbers keep separate communicators apart. They are of no use if one is missing, or if
/// they leave a GPU idle while two of these ranks share another.
bool launcherSpreadsRanks(std::span<const int> launcherRanks, int gpus);

}  // namespace kith::comm
