#pragma once

#include <algorithm>

#include "src/search/cpu/bin_finder.hpp"
#include "src/search/cpu/lane_copy.hpp"
#include "src/search/range/sight_task.hpp"
#include "src/search/walk.hpp"

namespace kith::cpu {

/// Pair counts in two coordinates. The 32 queries of a block walk the tree together, and a mask says which of them
/// enter each node. A leaf is measured from those with vectors, and only the pairs in reach are kept, side by side.
/// Vectors then find their bins, which leaves one addition for each pair.
///
/// The loops over lanes are written for the compiler to turn into vectors, so that the GPU shares their arithmetic.
template <class Team, class Real = typename Team::Value>
class SightSearch {
 public:
  using Task = SightTask<Real>;

  static i64 scratchBytes(const Task& task) {
    const i64 bytes = task.queryWeights != nullptr ? sizeof(WeightedTally) : sizeof(u64);
    return bytes * slotsOf(task) * copiesOf(task);
  }

  /// `scratch` starts as zeros.
  SightSearch(Team& team, const Task& task, u8* scratch)
      : team_(team),
        task_(task),
        isProjected_(!isWeighted() && !task.sight.hasMu() && task.second.bins == 1 && task.second.edges[0] < 0 &&
                     task.first.bins <= kMostProjectedBins),
        firstFinder_(task.first),
        secondFinder_(task.second),
        counts_(reinterpret_cast<u64*>(scratch)),
        tallies_(reinterpret_cast<WeightedTally*>(scratch)) {
    for (u32 pair = 0; pair < kWidth * kWidth; ++pair) allPairs_[pair] = pair;
  }

  /// `begin` starts a block.
  KITH_INLINE void answer(u32 begin, u32 end) {
    for (block_ = begin / kWidth; block_ < divideUp(end, kWidth); ++block_) {
      queryBox_ = {query(0), query(0)};
      for (int lane = 1; lane < kWidth; ++lane) {
        const Point<Real> point = query(lane);
        forAxes(3, [&](int axis) {
          queryBox_.low[axis] = lesser(queryBox_.low[axis], point[axis]);
          queryBox_.high[axis] = greater(queryBox_.high[axis], point[axis]);
        });
      }
      wraps_ = task_.sight.wraps(queryBox_);
      entering_[task_.tree.height] = presentLanes(end, block_ * kWidth);
      walk(*this, task_.tree.height - 1);
    }
  }

  void finish() {
    for (u32 slot = 0; slot < slotsOf(task_) * copiesOf(task_); ++slot) {
      addToBin(slot, isWeighted() ? tallies_[slot] : WeightedTally{0, counts_[slot]});
    }
  }

  KITH_INLINE u32 open(int level, u32 first) const {
    const Level<Real>& nodes = task_.tree.levels[level];
    const u32 near = presentLanes(nodes.count, first) & lanesWhere([&](int lane) {
                       return task_.sight.reaches(task_.boxOf(nodes, first / kWidth, lane), queryBox_);
                     });
    return task_.laterOnly ? near & ~lowBits(i64{block_ >> (kWidthBits * level)} - first) : near;
  }

  KITH_INLINE int choose(int level, u32 first, u32& todo) {
    const int child = takeLowest(todo);
    const Bounds<Real> box = task_.boxOf(task_.tree.levels[level], first / kWidth, child);
    u32 entering = entering_[level + 1];
    entering &= lanesWhere([&](int lane) { return task_.sight.reaches(box, {query(lane), query(lane)}); });
    if (level > 0) entering &= ~lanesWhere([&](int lane) { return task_.sight.isInCore(query(lane), box); });
    entering_[level] = entering;
    return entering != 0 ? child : -1;
  }

  KITH_INLINE void scan(u32 leaf) {
    int kept = 0;
    task_.sight.withMeasure(wraps_, [&]<class Measure>(Measure) { kept = keepPairs<Measure>(leaf); });
    if (kept == 0) return;
    std::fill_n(firsts_ + kept, kWidth, Real{firsts_[0]});
    if (isProjected_) {
      return firstFinder_.tally(firsts_, kept, [&](u32 below, i64 pairs) {
        counts_[((below - 1) * columnsOf(task_) + 1) * copiesOf(task_)] += pairs;
      });
    }
    findSlots(kept);
    if (isWeighted()) return addWeights(leaf, kept);
    u64* const counts = counts_;
    KITH_UNROLL
    for (int i = 0; i < kept; ++i) ++counts[slots_[i]];
  }

 private:
  using Lanes = typename Team::Lanes;
  static constexpr u32 kMostProjectedBins = 64;
  static constexpr int kRoom = kWidth * kWidth + kWidth;

  struct WeightedTally {
    i128 weight;
    u64 count;
  };

  /// A thread's tallies have a *slot* for each bin, and one at both ends of each row for a second coordinate that is
  /// outside its edges.
  static u32 columnsOf(const Task& task) { return task.second.bins + 2; }
  static u32 slotsOf(const Task& task) { return task.first.bins * columnsOf(task); }

  /// Of each slot. If there are few, pairs take the copies in turn, so that an addition need not wait for the last.
  static u32 copiesOf(const Task& task) { return slotsOf(task) <= 128 ? 8 : 1; }

  KITH_INLINE bool isWeighted() const { return task_.queryWeights != nullptr; }
  KITH_INLINE Point<Real> query(int lane) const { return task_.sight.turn(task_.queries.block(block_) + lane, kWidth); }

  template <class Test>
  KITH_INLINE u32 lanesWhere(Test test) const {
    Lanes fails;
    for (int lane = 0; lane < kWidth; ++lane) fails.at[lane] = test(lane) ? 0 : 1;
    return team_.atMost(fails, 0);
  }

  /// Lists the pairs with a leaf that are within the outer edges, but for those of mu. Returns how many they are.
  template <class Measure>
  KITH_INLINE int keepPairs(u32 leaf) {
    const Real low = task_.first.edges[0];
    const Real high = task_.first.edges[task_.first.bins];
    const Real mostAlong = task_.sight.hasMu() ? infinity<Real>() : task_.second.edges[task_.second.bins];
    const Point<Real> period = task_.sight.space.period;
    Lanes points[Sight<Real>::kAxes];  // a copy, which the compiler knows that no store changes
    for (int axis = 0; axis < Sight<Real>::kAxes; ++axis) {
      team_.load(task_.tree.points.block(leaf) + task_.sight.axes[axis] * kWidth, points[axis]);
    }
    const u32 present = presentLanes(task_.tree.points.count, leaf * kWidth);
    const bool own = task_.laterOnly && leaf == block_;
    int kept = 0;
    for (u32 queries = entering_[0]; queries != 0;) {
      const int from = takeLowest(queries);
      const Point<Real> point = query(from);
      Lanes firsts;
      Lanes alongs;
      for (int lane = 0; lane < kWidth; ++lane) {
        Point<Real> other{};
        forAxes(Sight<Real>::kAxes, [&](int axis) { other[axis] = points[axis].at[lane]; });
        const Separation<Real> pair = Measure::of(other, point, period);
        firsts.at[lane] = (pair.first > low) & (pair.along <= mostAlong) ? pair.first : notANumber<Real>();
        alongs.at[lane] = pair.along;
      }
      const u32 near = team_.atMost(firsts, high) & present & (own ? ~1U << from : ~0U);
      const LaneCopy first{firsts.at, firsts_ + kept};
      const LaneCopy second{alongs.at, seconds_ + kept};
      const LaneCopy pair{allPairs_ + from * kWidth, pairs_ + kept};
      kept += isProjected_   ? team_.compress(near, first)
              : isWeighted() ? team_.compress(near, first, second, pair)
                             : team_.compress(near, first, second);
    }
    return kept;
  }

  KITH_INLINE void findSlots(int kept) {
    std::fill_n(seconds_ + kept, kWidth, Real{seconds_[0]});
    if (task_.sight.hasMu()) {
      forWholeBlocks(kept, [&](int i) { seconds_[i] = muSquared<Real>({firsts_[i], seconds_[i]}); });
    }
    firstFinder_.find(firsts_, kept, slots_);
    secondFinder_.find(seconds_, kept, columns_);
    const u32 columns = columnsOf(task_);
    const u32 copies = copiesOf(task_);
    forWholeBlocks(kept,
                   [&](int i) { slots_[i] = ((slots_[i] - 1) * columns + columns_[i]) * copies + (i & (copies - 1)); });
  }

  KITH_INLINE void addWeights(u32 leaf, int kept) {
    const i64* const queryWeights = task_.queryWeights + u64{block_} * kWidth;
    const i64* const pointWeights = task_.weights.ofPoint + u64{leaf} * kWidth;
    WeightedTally* const tallies = tallies_;
    for (int i = 0; i < kept; ++i) {
      WeightedTally& tally = tallies[slots_[i]];
      const i128 product = i128{queryWeights[pairs_[i] / kWidth]} * pointWeights[pairs_[i] % kWidth];
      i128 sum = 0;
      if (__builtin_add_overflow(tally.weight, product, &sum)) [[unlikely]] {
        addToBin(slots_[i], tally);
        tally = {product, 1};
      } else {
        tally = {sum, tally.count + 1};
      }
    }
  }

  [[gnu::noinline]] void addToBin(u32 copy, const WeightedTally& tally) const {
    const u32 slot = copy / copiesOf(task_);
    const u32 column = slot % columnsOf(task_);
    if (column == 0 || column > task_.second.bins) return;
    PairBin pairs{tally.count, {}};
    pairs.weight.add(tally.weight);
    atomic::addPairs(task_.bins + slot / columnsOf(task_) * task_.second.bins + column - 1, pairs);
  }

  Team& team_;
  const Task& task_;
  bool isProjected_;  ///< Plain counts for w_p, in one bin of pi from 0. They need no bin for each pair.
  BinFinder<Real> firstFinder_;
  BinFinder<Real> secondFinder_;
  u64* counts_;             ///< By slot, without weights...
  WeightedTally* tallies_;  ///< ...and with them.

  u32 block_ = 0;
  Bounds<Real> queryBox_{};
  bool wraps_ = true;
  u32 entering_[kMaxLevels + 1]{};  ///< The queries that enter the node on each level.

  // The pairs that are kept from one leaf.
  alignas(64) Real firsts_[kRoom]{};
  alignas(64) Real seconds_[kRoom]{};
  alignas(64) u32 slots_[kRoom]{};
  alignas(64) u32 columns_[kRoom]{};
  alignas(64) u32 pairs_[kRoom]{};  ///< 32 times the query's lane, plus the point's.
  alignas(64) u32 allPairs_[kWidth * kWidth]{};
};

}  // namespace kith::cpu
