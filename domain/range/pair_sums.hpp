// Adds up the ranks' shares of the bins. Nothing is rounded until the end.
#pragma once

#include <vector>

#include "comm/communicator.hpp"
#include "kith/queries.hpp"
#include "src/search/range/pair_task.hpp"

namespace kith {

/// Collective.
std::vector<i64> countsInBins(comm::Communicator& comm, const std::vector<PairBin>& bins);

/// The sums count in units of 2^exponent. Collective.
std::vector<double> weightsInBins(comm::Communicator& comm, const std::vector<PairBin>& bins, int exponent);

/// `PairCounts::correlation`, where `allPairs` is the weight of the pairs at any distance.
std::vector<double> correlation(const PairCounts& pairs, const std::vector<double>& edges, const Space<double>& space,
                                double allPairs);

}  // namespace kith
