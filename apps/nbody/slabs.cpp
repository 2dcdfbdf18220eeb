#include "slabs.hpp"

#include <numeric>

namespace nbody {
namespace {

/// Where each rank's items start, and then their total.
std::vector<int> startsOf(std::vector<int> counts) {
  counts.push_back(0);
  std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), 0);
  return counts;
}

std::vector<Vector> allToAll(const std::vector<Vector>& sent, const std::vector<int>& sendCounts,
                             const std::vector<int>& receiveCounts) {
  const std::vector<int> sendStarts = startsOf(sendCounts);
  const std::vector<int> receiveStarts = startsOf(receiveCounts);
  std::vector<Vector> received(receiveStarts.back());
  MPI_Datatype vector = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(3, MPI_FLOAT, &vector);
  MPI_Type_commit(&vector);
  MPI_Alltoallv(sent.data(), sendCounts.data(), sendStarts.data(), vector, received.data(), receiveCounts.data(),
                receiveStarts.data(), vector, MPI_COMM_WORLD);
  MPI_Type_free(&vector);
  return received;
}

}  // namespace

SlabExchange::SlabExchange(const Mesh& mesh, const std::vector<Position>& positions) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  sendCounts_.resize(ranks);
  receiveCounts_.resize(ranks);
  for (const Position& position : positions) ++sendCounts_[mesh.ownerOf(position)];
  MPI_Alltoall(sendCounts_.data(), 1, MPI_INT, receiveCounts_.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> next = startsOf(sendCounts_);
  for (const Position& position : positions) places_.push_back(next[mesh.ownerOf(position)]++);
}

std::vector<Vector> SlabExchange::toSlabs(const std::vector<Vector>& ofParticles) const {
  std::vector<Vector> byRank(places_.size());
  for (std::size_t i = 0; i < places_.size(); ++i) byRank[places_[i]] = ofParticles[i];
  return allToAll(byRank, sendCounts_, receiveCounts_);
}

std::vector<Vector> SlabExchange::fromSlabs(const std::vector<Vector>& inSlab) const {
  const std::vector<Vector> byRank = allToAll(inSlab, receiveCounts_, sendCounts_);
  std::vector<Vector> ofParticles(places_.size());
  for (std::size_t i = 0; i < places_.size(); ++i) ofParticles[i] = byRank[places_[i]];
  return ofParticles;
}

}  // namespace nbody
