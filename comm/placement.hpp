// Which of a host's GPUs each of its ranks takes.
#pragma once

#include <span>

namespace kith::comm {

/// This process's number among all that the launcher started on its host, or -1 if the launcher does not say.
int launcherLocalRank();

/// Whether the ranks of one communicator on a host should go by `launcherRanks`, their numbers from the launcher, to
/// pick among its `gpus`. Those numbers keep separate communicators apart. They are of no use if one is missing, or if
/// they leave a GPU idle while two of these ranks share another.
bool launcherSpreadsRanks(std::span<const int> launcherRanks, int gpus);

}  // namespace kith::comm
