// What the hot kernels are asked to do. Radii and distances are squares throughout.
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

/// Where a search puts its neighbours. Missing ones are written as infinity and -1.
template <class Real>
struct RowSink {
  Real* distances = nullptr;
  void* indices = nullptr;
  u32 columns = 0;             ///< The last so many of the k neighbours are kept.
  const u32* rowOf = nullptr;  ///< Each query's row; by default, its place.
  bool roots = false;          ///< Distances, rather than their squares.
  bool wide = false;           ///< 64-bit indices.

  KITH_HOST_DEVICE u32 row(u32 query) const { return rowOf != nullptr ? rowOf[query] : query; }

  KITH_HOST_DEVICE KITH_INLINE void write(u64 at, Real square, u32 number) const {
    // Most rows start with a zero, whose root a GPU takes by a slow path.
    const Real root = squareRoot(square > 0 ? square : 1);
    distances[at] = number == kNone ? infinity<Real>() : roots && square > 0 ? root : square;
    if (wide) {
      static_cast<i64*>(indices)[at] = static_cast<int>(number);
    } else {
      static_cast<u32*>(indices)[at] = number;
    }
  }
};

/// A query that a first search could not settle, and a square within which it expects k points.
struct Retry {
  u32 query;
  float guess;
};

/// The k nearest points within each query's limit, ascending by (square, number). Arrays go by the query's place.
template <class Real>
struct NearestTask {
  TreeView<Real> tree;
  PointsView<Real> queries;
  u32 k = 0;
  Limits<Real> limits;
  const u32* excluded = nullptr;  ///< The number of a point to leave out, or `kNone`.
  RowSink<Real> sink;
  const Retry* retries = nullptr;  ///< If given, only these are searched.
  const u32* places = nullptr;     ///< Of the tree's points, by number. Needed where a query excludes any but itself.
};

/// The points within each query's limit, ascending by (square, number). Arrays go by the query's number.
template <class Real>
struct ListTask {
  TreeView<Real> tree;
  PointsView<Real> queries;
  Limits<Real> limits;
  const u32* excluded = nullptr;
  const i64* offsets = nullptr;  ///< Where each list starts.
  Real* squares = nullptr;
  u32* numbers = nullptr;
};

/// Union-find over places. A root is the smallest element of its set.
struct Components {
  u32* parent = nullptr;
  u32* roots[kMaxLevels]{};  ///< For each node, an element that all its points are known to be joined to, or `kNone`.
};

/// Starts the sets of `components`, by linking the points within each leaf. Fills `roots[0]`.
template <class Real>
struct LeafLinkTask {
  TreeView<Real> tree;
  Real limit = 0;
  Components components;
};

/// Links each leaf to the later leaves that it meets as a sibling's descendant at levels `fromLevel` up to `toLevel`.
/// Given `elements`, links instead the points of `queries`, which stand for those elements, to the whole tree.
template <class Real>
struct LinkTask {
  TreeView<Real> tree;
  Real limit = 0;
  Components components;
  PointsView<Real> queries;
  int fromLevel = 0;
  int toLevel = 0;
  const u32* elements = nullptr;  ///< Padded as the queries are.

  KITH_HOST_DEVICE u32 elementOf(u32 query) const { return elements != nullptr ? elements[query] : query; }

  /// Whether `home`, the box of a leaf of queries, is just the query before that leaf. They then need only join that
  /// one.
  KITH_HOST_DEVICE KITH_INLINE bool repeats(u32 leaf, const Bounds<Real>& home, int axes) const {
    if (leaf == 0 || home.low[0] != home.high[0]) return false;
    const Point<Real> before = queries.at(leaf - 1, kWidth - 1, axes);
    bool same = true;
    forAxes(axes, [&](int axis) { same &= home.low[axis] == before[axis] && home.high[axis] == before[axis]; });
    return same;
  }
};

}  // namespace kith
