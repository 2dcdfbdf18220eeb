#pragma once

#include <cmath>

#include "src/search/tasks.hpp"
#include "src/search/walk.hpp"

namespace kith {

/// The k nearest points, for any k. One team searches for one query at a time.
///
/// Points within a bound are collected unsorted. Whenever the buffer is full the bound is tightened, and what is left
/// at the end is sorted once. The first bound is guessed from the previous query. If k points lie within it, they must
/// be the k nearest; if not, the search is repeated with a larger one.
///
/// A *remote* query lies far from all points, as one in a void does. A bound that is only a little too large then holds
/// very many of them. So the CPU enters the nearest nodes first for such a query, and tightens the bound at every leaf.
template <class Team, class Real = typename Team::Value>
class NearestSearch {
 public:
  using Task = NearestTask<Real>;

  /// To exclude a point, the search finds one more than k and drops that point afterwards.
  KITH_HOST_DEVICE static i64 wanted(const Task& task) {
    return lesser<i64>(i64{task.k} + (task.excluded != nullptr ? 1 : 0), task.tree.points.count);
  }

  KITH_HOST_DEVICE static i64 capacity(const Task& task) { return roundUp(wanted(task) * 3 / 2, kWidth) + 3 * kWidth; }
  static i64 scratchBytes(const Task& task) { return capacity(task) * (sizeof(Real) + sizeof(u32)); }

  KITH_DEVICE NearestSearch(Team& team, const Task& task, u8* scratch)
      : team_(team),
        task_(task),
        probe_{team, task.tree},
        wanted_(wanted(task)),
        full_(capacity(task) - kWidth),
        squares_(reinterpret_cast<Real*>(scratch)),
        indices_(reinterpret_cast<LocalIndex*>(squares_ + capacity(task))) {
    // A guess needs this much more volume to cover the Poisson noise of this query's count and the previous one's.
    const float spare = 1 + 2.4F / squareRoot(static_cast<float>(wanted_ + 1));
    margin_ = powf(spare, 2.0F / static_cast<float>(task.tree.space.dimensions));
  }

  /// Answers the queries, or the retries, from `begin` to `end`.
  KITH_DEVICE KITH_INLINE void answer(u32 begin, u32 end) {
    Real guess = infinity<Real>();
    Point<Real> last{};
    Real lastLimit = -1;
    remoteBeyond_ = infinity<Real>();
    for (u32 item = begin; item < end; ++item) {
      const u32 query = task_.retries != nullptr ? task_.retries[item].query : item;
      const Point<Real> point = task_.queries(query);
      const Real limit = task_.limits[query];
      const u64 row = u64{task_.sink.row(query)} * task_.sink.columns;
      task_.sink.prefetch(query, true);
      bool repeats = limit == lastLimit;
      forAxes(task_.queries.dimensions, [&](int axis) { repeats &= point[axis] == last[axis]; });
      if (!repeats) {
        const Real expected = isRemote() ? boundAfterStep(last, point) : guess * margin_;
        find(point, limit, task_.retries != nullptr ? task_.retries[item].guess : expected);
        const Real reached = count_ >= wanted_ && wanted_ > 0 ? squares_[wanted_ - 1] : infinity<Real>();
        if constexpr (kTellsRemote) noteIfRemote(guess, reached);
        guess = guess < 4 * reached ? (guess + reached) / 2 : reached;
        last = point;
        lastLimit = limit;
      }
      write(row, task_.excluded != nullptr ? task_.excluded[query] : kNoPoint);
    }
  }

  KITH_DEVICE void finish() {}

  KITH_DEVICE KITH_INLINE u32 open(int level, u32 first) {
    return probe_.nodesWithin(level, first, bound_, gaps_[level]);
  }

  KITH_DEVICE KITH_INLINE int choose(int level, u32 first, u32& todo) {
    if (guessing_ && !isRemote()) return takeLowest(todo);  // order matters only while the bound may fall
    todo &= team_.atMost(gaps_[level], bound_);
    if (todo == 0) return -1;
    int lane = team_.least(gaps_[level], todo);
    if (team_.pick(gaps_[level], lane) == bound_) {
      // Among points at the bound the smallest index wins, so their nodes are entered in that order.
      const LocalIndex* const smallest = task_.tree.levels[level].smallest + first;
      const u32 tied = todo & ~team_.below(gaps_[level], bound_);
      lane = team_.leastIndex(smallest, tied);
      if (smallest[lane] > boundIndex_) {
        todo &= ~tied;
        return -1;
      }
    }
    todo &= ~(1U << lane);
    return lane;
  }

  KITH_DEVICE KITH_INLINE void scan(u32 leaf) {
    Lanes squares;
    const u32 near = probe_.pointsWithin(leaf, bound_, squares);
    const LocalIndex* const indices = task_.tree.points.localIndices + u64{leaf} * kWidth;
    count_ += team_.append(near, squares, indices, squares_ + count_, indices_ + count_);
    if (count_ > full_) {
      if constexpr (kTellsRemote) overflowed_ = true;
      guessing_ = false;
      if (!tighten(wanted_ / 8 + 8)) sortAndCut();
    } else if (isRemote() && count_ > wanted_ + wanted_ / 2) {
      sortAndCut();
    }
  }

 private:
  using Lanes = typename Team::Lanes;

  static constexpr bool kTellsRemote = requires { Team::kTellsRemote; };

  KITH_DEVICE KITH_INLINE bool isRemote() const { return kTellsRemote && remoteBeyond_ < infinity<Real>(); }

  /// The previous query's neighbours are at most one step farther from the next, to within rounding.
  KITH_DEVICE KITH_INLINE Real boundAfterStep(const Point<Real>& from, const Point<Real>& to) const {
    const Space<Real>& space = task_.tree.space;
    const Real radius = squareRoot(bound_) + squareRoot(distanceSquared(from, to, space.period, space.dimensions));
    return radius * radius * Real{1.00001};
  }

  /// Queries are remote from when a good guess overflows the buffer until their neighbours come much nearer.
  KITH_DEVICE KITH_INLINE void noteIfRemote(Real guess, Real reached) {
    if (!isRemote() && overflowed_ && guess < 2 * reached) remoteBeyond_ = reached / 16;
    if (reached < remoteBeyond_ || count_ < wanted_) remoteBeyond_ = infinity<Real>();
    overflowed_ = false;
  }

  KITH_DEVICE KITH_INLINE void find(const Point<Real>& point, Real limit, Real guess) {
    for (int attempt = 0;; ++attempt) {
      guessing_ = attempt < 3 && guess < limit;
      const bool last = !guessing_;
      bound_ = guessing_ ? guess : limit;
      boundIndex_ = kNoPoint;
      count_ = 0;
      team_.setQuery({point, point}, bound_);
      walk(*this, task_.tree.height - 1);
      if (count_ >= wanted_ || last) break;
      guess *= 2 * count_ >= wanted_ ? margin_ * Real{1.25} : 3;
    }
    if (count_ > wanted_ + Team::kCheapToSort) tighten(Team::kCheapToSort);
    sortAndCut();
  }

  /// Tightens the bound, by bisection, to keep the wanted points and at most `spare` more. False if ties prevent that.
  KITH_DEVICE KITH_INLINE bool tighten(u32 spare) {
    if (bound_ == infinity<Real>()) return false;
    Real low = 0;
    Real high = bound_;
    u32 kept = count_;
    for (int step = 0; step < 16 && kept > wanted_ + spare && low < high; ++step) {
      const Real middle = low + (high - low) * (step == 0 ? Real{0.75} : Real{0.5});
      u32 within = 0;
      forCandidates(middle, [&](u32 /*first*/, u32 near, const Lanes& /*squares*/) { within += countBits(near); });
      (within < wanted_ ? low : high) = middle;
      if (within >= wanted_) kept = within;
    }
    if (kept == count_) return false;

    u32 end = 0;
    forCandidates(high, [&](u32 first, u32 near, const Lanes& squares) {
      end += team_.append(near, squares, indices_ + first, squares_ + end, indices_ + end);
    });
    count_ = kept;
    bound_ = high;
    boundIndex_ = kNoPoint;
    return kept <= wanted_ + spare;
  }

  template <class Body>
  KITH_DEVICE KITH_INLINE void forCandidates(Real bound, Body body) {
    for (u32 first = 0; first < count_; first += kWidth) {
      Lanes squares;
      team_.load(squares_ + first, squares);
      body(first, team_.atMost(squares, bound) & presentLanes(count_, first), squares);
    }
  }

  KITH_DEVICE KITH_INLINE void sortAndCut() {
    team_.sort(squares_, indices_, count_);
    if (count_ < wanted_ || count_ == 0) return;
    count_ = wanted_;
    bound_ = squares_[count_ - 1];
    boundIndex_ = indices_[count_ - 1];
  }

  KITH_DEVICE KITH_INLINE void write(u64 row, LocalIndex excluded) {
    u32 dropped = kNone;
    for (u32 first = 0; excluded != kNoPoint && dropped == kNone && first < count_; first += kWidth) {
      const u32 hit = team_.equalTo(indices_ + first, excluded) & presentLanes(count_, first);
      if (hit != 0) dropped = first + lowestBit(hit);
    }
    const RowSink<Real> sink = task_.sink;
    const u32 skipped = task_.k - sink.columns;
    team_.each(sink.columns, [&, count = count_, squares = squares_, indices = indices_](u32 column) {
      const u32 at = skipped + column + (skipped + column >= dropped ? 1 : 0);
      sink.write(row + column, at < count ? squares[at] : 0, at < count ? sink.ids(indices[at]) : -1);
    });
  }

  Team& team_;
  const Task& task_;
  Probe<Team> probe_;
  u32 wanted_;
  u32 full_;
  Real* squares_;
  LocalIndex* indices_;
  Real margin_;

  u32 count_ = 0;
  Real bound_ = 0;
  LocalIndex boundIndex_ = kNoPoint;  ///< A point at the bound counts only if its index is no larger.
  bool guessing_ = false;
  bool overflowed_ = false;
  Real remoteBeyond_ = infinity<Real>();  ///< Finite while the queries are remote.
  Lanes gaps_[kMaxLevels];
};

}  // namespace kith
