// Sums over each query's neighbours, and the work for one pair, which all back ends and traversals share.
//
// A *functor* says what is summed. It is a trivially copyable class with these members:
//
//   Real                                  the points' precision
//   Value                                 what the rows of the queries and the points hold
//   kTerms                                how many sums a query has
//   operator()(pair, double (&)[kTerms])  sets the terms of a `SumPair`, which are zero before
//
// A query always collects its own sums. So to *scatter*, it looks for the points whose radii hold it.
#pragma once

#include "src/geometry/reproducible_sum.hpp"
#include "src/search/point_limits.hpp"
#include "src/search/tasks.hpp"

namespace kith {

template <class Real, class Value>
struct SumPair {
  const Value* query;  ///< Its row, as is the next.
  const Value* neighbour;
  Point<Real> separation;  ///< From the query to the nearest image of the neighbour.
  Real square;
  int dimensions;
};

/// Values for each query or point, by tree index.
struct SumRows {
  const void* start = nullptr;
  u32 rowBytes = 0;  ///< A multiple of 4. If it is zero, all share one row.

  template <class Value>
  KITH_HOST_DEVICE KITH_INLINE const Value* of(TreeIndex index) const {
    return reinterpret_cast<const Value*>(static_cast<const u8*>(start) + u64{index} * rowBytes);
  }
};

/// A functor of any class, as its bytes.
struct AnyFunctor {
  template <class Functor>
  static AnyFunctor of(const Functor& functor) {
    static_assert(sizeof(Functor) <= sizeof(AnyFunctor) && alignof(Functor) <= alignof(AnyFunctor),
                  "a functor may take at most 256 bytes");
    static_assert(__is_trivially_copyable(Functor), "a functor must be trivially copyable");
    AnyFunctor any{};
    __builtin_memcpy(any.bytes, &functor, sizeof functor);
    return any;
  }

  template <class Functor>
  KITH_HOST_DEVICE KITH_INLINE const Functor& as() const {
    return *reinterpret_cast<const Functor*>(bytes);
  }

  alignas(16) u8 bytes[256];
};

/// A neighbour that the CPU has found.
template <class Real>
struct SumHit {
  TreeIndex point;
  Real square;
};

/// Arrays go by tree index. A point is a query's neighbour if either lies within the limit of the other.
template <class Real>
struct SumTask {
  using Sum = ReproducibleSum<Real>;
  using AddHits = void (*)(const SumTask& task, TreeIndex query, const SumHit<Real>* hits, u32 count, Sum* totals);

  TreeView<Real> tree;
  PointsView<Real> queries;
  Limits<Real> limits{-1};  ///< The queries'. Nothing lies within a negative one.
  PointLimits<Real> pointLimits;
  const i64* endIds = nullptr;  ///< If given, a point at exactly a query's limit needs an id below this.
  IndexMap ids;
  bool excludesSelf = false;   ///< Only if the queries are the tree's points.
  bool skipsGathered = false;  ///< The points within a query's own limit have been summed already.

  SumRows queryRows;
  SumRows pointRows;
  AnyFunctor functor{};
  AddHits addHits = nullptr;  ///< On the CPU, `addHits<Functor>`.
  int terms = 0;
  Sum* sums = nullptr;  ///< `terms` for each query.
  bool adds = false;    ///< To the `sums` that are there, which are otherwise replaced.

  // The general search *defers* the queries that have very many neighbours, and then shares each among many teams.
  const Retry* retries = nullptr;  ///< If given, only these are searched.
  Retry* deferred = nullptr;
  u32* deferredCount = nullptr;
  u32 pieces = 0;  ///< If not zero, each of the retries is searched in so many pieces, which have a row of `sums` each.

  /// How far a query with this `limit` must look for the points whose own limits do not reach it.
  KITH_HOST_DEVICE KITH_INLINE Real reachOf(Real limit) const { return skipsGathered ? -1 : limit; }

  KITH_HOST_DEVICE KITH_INLINE bool counts(TreeIndex query, Real limit, TreeIndex point, Real square) const {
    return counts(query, limit, point, square, pointLimits.ofPoint != nullptr ? pointLimits.ofPoint[point] : -1);
  }

  /// Only the rare point at exactly the limit takes a branch of its own.
  KITH_HOST_DEVICE KITH_INLINE bool counts(TreeIndex query, Real limit, TreeIndex point, Real square,
                                           Real pointLimit) const {
    if (square == limit && endIds != nullptr) return !skipsGathered && countsWithinLimit(query, limit, point, square);
    return !isSelf(query, point) & (square <= limit ? !skipsGathered : square <= pointLimit);
  }

  /// The same for a point that is known to lie within the query's limit, and not to have been gathered.
  KITH_HOST_DEVICE KITH_INLINE bool countsWithinLimit(TreeIndex query, Real limit, TreeIndex point, Real square) const {
    if (isSelf(query, point)) return false;
    return square < limit || endIds == nullptr || ids(tree.points.localIndices[point]) < endIds[query];
  }

  KITH_HOST_DEVICE KITH_INLINE bool isSelf(TreeIndex query, TreeIndex point) const {
    return excludesSelf && point == query;
  }

  KITH_HOST_DEVICE KITH_INLINE void store(u32 row, int term, Sum total) const {
    Sum& stored = sums[u64{row} * terms + term];
    if (adds) total.merge(stored);
    stored = total;
  }
};

/// Its sides are those of the metric, with signs. Swapping `from` and `to` changes only those signs.
template <bool Wrap, class Real>
KITH_HOST_DEVICE KITH_INLINE Point<Real> separationOf(const Point<Real>& from, const Point<Real>& to,
                                                      const Point<Real>& period, int dimensions) {
  Point<Real> separation{};
  forAxes(dimensions, [&](int axis) {
    const Real direct = to[axis] - from[axis];
    const Real around = period[axis] - magnitude(direct);
    separation[axis] = Wrap && around < magnitude(direct) ? (direct > 0 ? -around : around) : direct;
  });
  return separation;
}

template <class Functor, class Real>
KITH_HOST_DEVICE KITH_INLINE void addPair(const SumTask<Real>& task, TreeIndex query, SumHit<Real> hit,
                                          const Point<Real>& separation, int dimensions,
                                          ReproducibleSum<Real> (&totals)[Functor::kTerms]) {
  using Value = typename Functor::Value;
  const SumPair<Real, Value> pair{task.queryRows.template of<Value>(query),
                                  task.pointRows.template of<Value>(hit.point), separation, hit.square, dimensions};
  double terms[Functor::kTerms]{};
  task.functor.template as<Functor>()(pair, terms);
  KITH_UNROLL
  for (int term = 0; term < Functor::kTerms; ++term) totals[term].add(terms[term]);
}

#ifndef __CUDACC_RTC__
template <class Functor, class Real>
KITH_INLINE void addHitsIn(int dimensions, const SumTask<Real>& task, TreeIndex query, const SumHit<Real>* hits,
                           u32 count, ReproducibleSum<Real>* totals) {
  const Point<Real> from = task.queries.at(query, dimensions);
  ReproducibleSum<Real> running[Functor::kTerms];
  KITH_UNROLL
  for (int term = 0; term < Functor::kTerms; ++term) running[term] = totals[term];
  for (u32 i = 0; i < count; ++i) {
    const Point<Real> to = task.tree.points.at(hits[i].point, dimensions);
    const Point<Real> separation = separationOf<true>(from, to, task.tree.space.period, dimensions);
    addPair<Functor>(task, query, hits[i], separation, dimensions, running);
  }
  KITH_UNROLL
  for (int term = 0; term < Functor::kTerms; ++term) totals[term] = running[term];
}

/// All that the CPU compiles for each functor. Its search is compiled once, and calls this with a batch of neighbours.
template <class Functor, class Real = typename Functor::Real>
__attribute__((flatten)) void addHits(const SumTask<Real>& task, TreeIndex query, const SumHit<Real>* hits, u32 count,
                                      ReproducibleSum<Real>* totals) {
  const int dimensions = task.tree.space.dimensions;
  dimensions == 3 ? addHitsIn<Functor>(3, task, query, hits, count, totals)
                  : addHitsIn<Functor>(dimensions, task, query, hits, count, totals);
}
#endif

/// What the GPU compiles for each functor. See "src/search/sums/sum_kernels.cuh".
enum class SumKernel {
  gatherGroups,  ///< The group traversal, for points that have no limits.
  reachGroups,   ///< The group traversal, for points that have them.
  teams,         ///< The general search.
};

inline constexpr int kSumTeamThreads = 4 * kWidth;

}  // namespace kith
