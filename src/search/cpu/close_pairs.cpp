#include "src/search/cpu/close_pairs.hpp"

#include <atomic>
#include <bit>

#include "src/device/executor.hpp"
#include "src/search/bound_lanes.hpp"
#include "src/search/walk.hpp"
#include "support/interruption.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/search/cpu/close_pairs.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "src/search/cpu/vector_team-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kith::cpu::HWY_NAMESPACE {

class ClosePairSearch {
 public:
  using Team = VectorTeam<double>;

  ClosePairSearch(Team& team, const ClosePairTask& task) : team_(team), task_(task), probe_{team, task.tree} {}

  void answer(u32 block) {
    if (task_.rows != nullptr && task_.offsets[block] == task_.offsets[block + 1]) return;
    block_ = block;
    next_ = task_.rows != nullptr ? task_.offsets[block] : 0;
    team_.setQuery(boundLanes(team_, task_.queries, block_, ~0U), task_.limit);
    walk(*this, task_.tree.height - 1);
    if (task_.rows == nullptr) task_.offsets[block] = next_;
  }

  u32 open(int level, u32 first) {
    Team::Lanes gaps;
    const u32 near = probe_.nodesWithin(level, first, task_.limit, gaps);
    return task_.areOwn ? near & ~lowBits(i64{block_ >> (kWidthBits * level)} - first) : near;
  }

  int choose(int level, u32 first, u32& todo) {
    const int lane = takeLowest(todo);
    const double* const queries = task_.queries.block(block_);
    Team::Lanes gaps;
    team_.gapsFrom(probe_.lows(level, first) + lane, probe_.highs(level, first) + lane, queries, queries, gaps);
    inReach_ = team_.atMost(gaps, task_.limit) & presentLanes(task_.queries.count, block_ * kWidth);
    return inReach_ != 0 ? lane : -1;
  }

  void scan(u32 leaf) {
    const u32 present = presentLanes(task_.tree.points.count, leaf * kWidth);
    const bool holdsQueries = task_.areOwn && leaf == block_;
    for (u32 queries = inReach_; queries != 0;) {
      const int query = takeLowest(queries);
      Team::Lanes squares;
      team_.squaresFrom(task_.queries.block(block_) + query, task_.tree.points.block(leaf), squares);
      const u32 near = team_.atMost(squares, task_.limit) & present & (holdsQueries ? ~1U << query : ~0U);
      if (task_.rows != nullptr) write(query, leaf, near, squares);
      next_ += countBits(near);
    }
  }

 private:
  void write(int query, u32 leaf, u32 near, const Team::Lanes& squares) const {
    const i64 width = task_.distances ? 3 : 2;
    const u32* const points = asIntegers(task_.tree.points.localIndices) + u64{leaf} * kWidth;
    const u32 asker = asIntegers(task_.queries.localIndices)[u64{block_} * kWidth + query];
    for (i64* row = task_.rows + next_ * width; near != 0; row += width) {
      const int lane = takeLowest(near);
      row[0] = task_.areOwn ? lesser(points[lane], asker) : points[lane];
      row[1] = task_.areOwn ? greater(points[lane], asker) : asker;
      if (task_.distances) row[2] = std::bit_cast<i64>(squareRoot(squares.at[lane]));
    }
  }

  Team& team_;
  const ClosePairTask& task_;
  Probe<Team> probe_;
  u32 block_ = 0;
  u32 inReach_ = 0;  ///< The queries that reach the node that was last chosen.
  i64 next_ = 0;
};

/// Everything is inlined into this, so that the portable walk is compiled for this instruction set.
HWY_FLATTEN void searchBlocks(const ClosePairTask& shared, u32 begin, u32 end) {
  const ClosePairTask task = shared;
  VectorTeam<double> team(task.tree.space);
  ClosePairSearch search(team, task);
  for (u32 block = begin; block < end; ++block) search.answer(block);
}

}  // namespace kith::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kith::cpu {
namespace {

constexpr u32 kBlocksAtOnce = 8;

HWY_EXPORT(searchBlocks);

}  // namespace

void findClosePairs(Device& device, const ClosePairTask& task) {
  const u32 blocks = divideUp(task.queries.count, kWidth);
  std::atomic<u32> taken = 0;
  std::atomic<bool> stopped = false;
  forParts(device, partsFor(device, blocks, kBlocksAtOnce), [&](int /*part*/) {
    for (u32 begin = 0; !stopped && (begin = taken.fetch_add(kBlocksAtOnce)) < blocks;) {
      HWY_DYNAMIC_DISPATCH(searchBlocks)(task, begin, lesser(begin + kBlocksAtOnce, blocks));
      if (Interruptible::poll()) stopped = true;
    }
  });
  if (stopped) Interruptible::throwIfStopped();
}

}  // namespace kith::cpu
#endif
