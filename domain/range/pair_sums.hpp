// Adds up the ranks' shares of the bins. Nothing is rounded until the end.
#pragma once

#include <vector>

#include "comm/communicator.hpp"
#include "src/search/range/pair_task.hpp"

namespace kith {

/// Collective.
std::vector<i64> countsInBins(comm::Communicator& comm, const std::vector<PairBin>& bins);

/// The sums count in units of 2^exponent. Collective.
std::vector<double> weightsInBins(comm::Communicator& comm, const std::vector<PairBin>& bins, int exponent);

}  // namespace kith
