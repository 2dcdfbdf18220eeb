#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "domain/distributed_tree.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/world.hpp"

namespace kith::cpu {

/// A runtime on the CPU over all ranks, where kernels can read a `std::vector`. Tests must check with EXPECT and not
/// ASSERT, since a rank that left early would leave the others waiting.
class OnRanks : public testing::Test {
 protected:
  /// The global index of each rank's first point, and then the total, for about equal shares of `count`.
  std::vector<GlobalIndex> evenOffsets(i64 count) const {
    std::vector<GlobalIndex> offsets(ranks + 1);
    for (int rank = 0; rank <= ranks; ++rank) offsets[rank] = count * rank / ranks;
    return offsets;
  }

  /// This rank's points of a cloud in double precision.
  Points shareOf(const test::Cloud& cloud, const std::vector<GlobalIndex>& offsets) const {
    return Points::interleaved(cloud.coordinates.data() + 3 * offsets[me], offsets[me + 1] - offsets[me]);
  }

  DistributedTree<double> treeOf(const test::Cloud& cloud) const {
    return {runtime, shareOf(cloud, evenOffsets(cloud.size())), {cloud.space.box}, {3, Scalar::float64}};
  }

  /// The global index of one of this rank's points.
  static GlobalIndex globalIndexAt(const DistributedTree<double>& tree, TreeIndex point) {
    return tree.globalIndices()(tree.local.view.points.localIndices[point]);
  }

  /// The rank that owns each point, by global index.
  std::vector<i64> ownersIn(const DistributedTree<double>& tree) {
    std::vector<i64> owners(tree.facts.total, -1);
    for (TreeIndex point = 0; point < tree.owned(); ++point) owners[globalIndexAt(tree, point)] = me;
    comm.allReduce(owners, comm::Reduction::max);
    return owners;
  }

  comm::Communicator comm{test::world()};
  const int me = comm.rank();
  const int ranks = comm.size();
  std::shared_ptr<Device> host = makeHostDevice({});
  Device& device = *host;
  std::unique_ptr<comm::Transport> transport = comm::connect(comm, device, 0, {});
  Monitor monitor;
  const Runtime runtime{device, device, comm, *transport, monitor};
};

}  // namespace kith::cpu
