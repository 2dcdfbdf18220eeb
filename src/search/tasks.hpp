// What the hot kernels are asked to do. A *square* is a squared distance, and a *limit* is a squared radius.
#pragma once

#include "src/tree/tree_view.hpp"

namespace kith {

/// One value for all queries, or one for each.
template <class Real>
struct Limits {
  Real all = 0;
  const Real* each = nullptr;

  KITH_HOST_DEVICE Real operator[](i64 query) const { return each != nullptr ? each[query] : all; }
};

template <class Real>
KITH_HOST_DEVICE KITH_INLINE Real rootOf(Real square) {
  // Most rows start with a zero, whose root a GPU takes by a slow path.
  const Real root = squareRoot(square > 0 ? square : 1);
  return square > 0 ? root : square;
}

/// Where a search puts its neighbours. Missing ones are written as infinity and -1.
template <class Real>
struct RowSink {
  Real* distances = nullptr;
  void* indices = nullptr;
  u32 columns = 0;             ///< Only this many of the k neighbours are kept: the farthest.
  const u32* rowOf = nullptr;  ///< Each query's row; by default, its tree index.
  bool roots = false;          ///< Distances, rather than their squares.
  bool wide = false;           ///< 64-bit indices.
  IndexMap ids{};              ///< What to write for a point; by default, its local index.

  KITH_HOST_DEVICE u32 row(u32 query) const { return rowOf != nullptr ? rowOf[query] : query; }
  KITH_HOST_DEVICE KITH_INLINE i64 idOf(LocalIndex index) const { return index == kNoPoint ? -1 : ids(index); }

  /// Rows are scattered through memory. On the CPU, this starts to fetch one that is about to be changed.
  KITH_HOST_DEVICE KITH_INLINE void prefetch([[maybe_unused]] u32 query, [[maybe_unused]] bool withIndices) const {
#ifndef __CUDA_ARCH__
    const u64 first = u64{row(query)} * columns;
    for (u64 at = first; at < first + lesser(columns, 64U) + 7; at += 8) {
      const u64 column = lesser(at, first + columns - 1);
      __builtin_prefetch(distances + column, 1);
      if (withIndices) __builtin_prefetch(static_cast<u8*>(indices) + column * (wide ? 8 : 4), 1);
    }
#endif
  }

  /// `id` is what `idOf` gives.
  KITH_HOST_DEVICE KITH_INLINE void write(u64 at, Real square, i64 id) const {
    distances[at] = id < 0 ? infinity<Real>() : roots ? rootOf(square) : square;
    setIndex(at, id);
  }

  KITH_HOST_DEVICE KITH_INLINE void setIndex(u64 at, i64 id) const {
    if (wide) {
      static_cast<i64*>(indices)[at] = id;
    } else {
      static_cast<int*>(indices)[at] = static_cast<int>(id);
    }
  }

  KITH_HOST_DEVICE KITH_INLINE i64 index(u64 at) const {
    return wide ? static_cast<const i64*>(indices)[at] : static_cast<const int*>(indices)[at];
  }
};

/// A query that a tuned kernel left to the general search.
struct Retry {
  u32 query;
  float guess;  ///< For kNN, a square within which it expects k points.
};

/// The k nearest points within each limit, ascending by (square, local index). Arrays go by the query's tree index.
template <class Real>
struct NearestTask {
  TreeView<Real> tree;
  PointsView<Real> queries;
  u32 k = 0;
  Limits<Real> limits;
  const LocalIndex* excluded = nullptr;  ///< A point to leave out, or `kNoPoint`.
  RowSink<Real> sink;
  const Retry* retries = nullptr;          ///< If given, only these are searched.
  const TreeIndex* treeIndices = nullptr;  ///< By local index. Needed if a query excludes any point but itself.
  const u32* ownLeaves = nullptr;          ///< If the queries are copies of some of the tree's leaves: which.
};

/// The number of points within each limit. Arrays go by the query's local index.
template <class Real>
struct CountTask {
  TreeView<Real> tree;
  PointsView<Real> queries;
  Limits<Real> limits;
  i64* counts = nullptr;
  const Retry* retries = nullptr;  ///< If given, only these are searched.
};

/// The points within each limit. Arrays go by the query's local index, and a negative limit skips its query.
template <class Real>
struct ListTask {
  TreeView<Real> tree;
  PointsView<Real> queries;
  Limits<Real> limits;
  const TreeIndex* excluded = nullptr;  ///< A point to leave out, or `kNone`.
  const i64* offsets = nullptr;         ///< Where each list starts, and then where the last ends...
  i64 entries = 0;                      ///< ...which is this.
  RowSink<Real> sink;                   ///< Has no rows, and may have no distances unless the task `sorts`.
  bool sorts = true;                    ///< By (square, local index). Otherwise the order is any.
  const Retry* retries = nullptr;       ///< If given, only these are searched.
};

/// A union-find over tree indices. A root is the smallest index in its set.
struct Components {
  TreeIndex* parent = nullptr;
  TreeIndex* roots[kMaxLevels]{};  ///< For each node, a point that all its points are joined to, or `kNone`.
};

/// Starts the sets of `components`, by linking the points within each leaf. Fills `roots[0]`.
template <class Real>
struct LeafLinkTask {
  TreeView<Real> tree;
  Real limit = 0;
  Components components;
};

/// Links the points of each leaf to those of later leaves: for each level in [fromLevel, toLevel), the leaves under the
/// later siblings of its ancestor on that level. Given `imported`, links `queries` to the whole tree instead.
template <class Real>
struct LinkTask {
  TreeView<Real> tree;
  Real limit = 0;
  Components components;
  PointsView<Real> queries;
  int fromLevel = 0;
  int toLevel = 0;
  const TreeIndex* imported = nullptr;  ///< What each query counts as in the union-find. Padded like `queries`.

  KITH_HOST_DEVICE TreeIndex treeIndexOf(u32 query) const { return imported != nullptr ? imported[query] : query; }

  /// Whether all queries of a leaf, whose bounds are `box`, coincide with the query before that leaf. If so they need
  /// no search, and are just joined to it.
  KITH_HOST_DEVICE KITH_INLINE bool repeats(u32 leaf, const Bounds<Real>& box, int axes) const {
    if (leaf == 0 || box.low[0] != box.high[0]) return false;
    const Point<Real> before = queries.at(leaf - 1, kWidth - 1, axes);
    bool same = true;
    forAxes(axes, [&](int axis) { same &= box.low[axis] == before[axis] && box.high[axis] == before[axis]; });
    return same;
  }
};

}  // namespace kith
