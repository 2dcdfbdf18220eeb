#include "comm/placement.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "comm/communicator.hpp"
#include "tests/support/world.hpp"

namespace kith::comm {
namespace {

TEST(Placement, TheLauncherNumbersTheRanksOfAHost) {
  const Communicator world(test::world());
  if (world.size() == 1) GTEST_SKIP() << "needs a launcher";
  EXPECT_EQ(launcherLocalRank(), world.localRank());
}

TEST(Placement, FollowsTheLauncherUnlessThatWastesAGpu) {
  EXPECT_TRUE(launcherSpreadsRanks(std::vector{2, 3}, 4));
  EXPECT_TRUE(launcherSpreadsRanks(std::vector{5}, 4));
  EXPECT_TRUE(launcherSpreadsRanks(std::vector{1, 2, 3}, 2));
  EXPECT_FALSE(launcherSpreadsRanks(std::vector{0, 4}, 4));  // one rank of every four
  EXPECT_FALSE(launcherSpreadsRanks(std::vector{0, 0}, 4));  // inherited from a batch script
  EXPECT_FALSE(launcherSpreadsRanks(std::vector{-1, 1}, 4));
  EXPECT_FALSE(launcherSpreadsRanks(std::vector{0, 1}, 0));
}

}  // namespace
}  // namespace kith::comm
