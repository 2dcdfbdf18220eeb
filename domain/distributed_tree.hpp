#pragma once

#include <optional>

#include "domain/any_tree.hpp"
#include "domain/decomposition/ownership.hpp"
#include "domain/decomposition/top_tree.hpp"
#include "domain/input/frame.hpp"
#include "domain/input/staging.hpp"
#include "src/tree/tree.hpp"

namespace kith::KITH_BACKEND {

/// A caller's points, checked and readable in the tree's frame, but still on their own rank and in their own order.
template <class Real>
struct InputPoints {
  StagedPoints staged;
  PointSource<Real> source;
  Bounds<double> bounds{};           ///< Of all ranks' points.
  std::vector<GlobalIndex> offsets;  ///< The global index of each rank's first point, and then the total.
};

struct AsQueries {};

/// One rank's part of the tree of all ranks' points.
///
/// A rank *owns* about an equal share of the points, compact in space. Arrays of points are in one of three orders: as
/// the caller *gave* them, by local index, or by tree index (see "src/tree/indices.hpp"). `migration()` goes between
/// the first two, and `local.view.points.localIndices` and `treeIndices()` between the last two.
template <class Real>
struct DistributedTree {
  /// Collective.
  DistributedTree(const Runtime& shared, const Points& points, const TreeOptions& options, PointKind kind);

  /// The particles of `old` at new positions. Keeps its ownership and its order while they are good. Collective.
  DistributedTree(const DistributedTree& old, const Points& points);

  /// A tree of separate `queries`, in the frame of the `tree` that they search. Collective.
  DistributedTree(const DistributedTree& tree, const Points& queries, AsQueries /*tag*/);

  /// The `kept` points of `whole`, by ascending tree index. They keep their local indices, which are then not
  /// consecutive, so this tree can be searched but has no `treeIndices()` and delivers nothing. Collective.
  DistributedTree(const DistributedTree& whole, const Buffer<TreeIndex>& kept);

  /// Checks and stages queries, or other points to compare with the tree's. Errors call one of them `name`. Collective.
  InputPoints<Real> prepare(const Points& points, const char* name, bool* mixed = nullptr) const;

  /// The points, on the ranks that gave them and in that order. Collective.
  Buffer<Real> givenCoordinates() const;

  /// Sends values from the caller's order to the ranks that own their points, by local index. Collective.
  template <class T>
  Buffer<T> toOwners(Buffer<T> given, i64 width = 1) const {
    return migration().isIdentity() ? std::move(given) : migration().forward(given.data(), width);
  }

  /// The reverse: fills `result`, in the caller's order, from rows by local index. Collective.
  void deliver(const Array& result, const void* byLocalIndex) const;

  /// The local index of the point with each id, or `kNoPoint` where this rank owns none.
  Buffer<LocalIndex> localIndicesOf(const i64* wanted, i64 count) const;

  /// The tree index of each point, by local index. Computed when first asked for.
  const TreeIndex* treeIndices() const;

  i64 owned() const { return local.points.count; }
  int dimensions() const { return space.dimensions; }
  int idBits() const { return bitWidth(greater<i64>(facts.largestId, 0)); }
  IndexMap ids() const { return ownership->ids ? IndexMap{ownership->ids->data()} : globalIndices(); }
  IndexMap globalIndices() const { return {ownership->globalIndices.data(), offsets()[runtime.comm.rank()]}; }
  const std::vector<GlobalIndex>& offsets() const { return ownership->offsets; }
  const ExchangePlan& migration() const { return ownership->migration; }

  const Runtime& runtime;
  TreeFacts facts;
  Memory memory;  ///< Where the caller's points were.
  Box box;
  Space<Real> space{};
  Bounds<double> bounds{};
  Curve curve;
  std::shared_ptr<const Ownership> ownership;
  LocalTree<Real> local;
  TopTree<Real> topTree;  ///< Empty on a single rank.

 private:
  /// Checks and stages the points, and sets the space, the bounds and the curve from them.
  InputPoints<Real> measure(const Points& points, std::vector<GlobalIndex> firsts, bool* mixed);

  /// Sets the bounds, the total and the curve.
  void adoptExtent(const InputPoints<Real>& given);

  /// Chooses the cheaper ownership, and builds the tree under it. Points that `mayStay` are tried where they are.
  void decompose(InputPoints<Real>& given, const std::optional<Buffer<i64>>& ids, bool mayStay);

  /// Builds the local tree, from `old` if that is given and good, and the top tree. Returns the cost of searching them.
  /// `isLast` says that `given` is not needed again.
  double build(InputPoints<Real>& given, const LocalTree<Real>* old, bool isLast);

  std::shared_ptr<const Buffer<u32>> hilbertTable_;
  mutable Buffer<TreeIndex> treeIndices_;
};

/// The coordinates of `source(rows[i])`, or of `source(i)` if `rows` is null, in rows.
template <class Real, class Source>
Buffer<Real> interleave(Device& device, Source source, const u32* rows, i64 count, int dimensions) {
  Buffer<Real> values(device, count * dimensions);
  forEach(device, count, [=, out = values.data()] KITH_DEVICE(i64 i) {
    if (rows != nullptr) source.prefetch(rows[lesser(i + kPrefetchDistance, count - 1)]);
    const Point<Real> point = source(rows != nullptr ? rows[i] : i);
    forAxes(dimensions, [&](int axis) { out[i * dimensions + axis] = point[axis]; });
  });
  return values;
}

/// The coordinates of the points that `plan` brings here, in rows. Collective.
template <class Real>
Buffer<Real> forwardPoints(Device& device, const ExchangePlan& plan, const PointSource<Real>& points) {
  const int width = points.space.dimensions;
  return plan.forwardSorted(interleave<Real>(device, points, plan.sendOrder(), points.count, width), width);
}

}  // namespace kith::KITH_BACKEND

namespace kith {

/// A tree of the same particles, with the same box and ids, at new positions. `tree` itself does not change.
KITH_ON_BOTH_BACKENDS(template <class Real> AnyTree updateTree(const DistributedTree<Real>& tree, const Points& points))

}  // namespace kith
