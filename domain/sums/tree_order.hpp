// Takes per-point values from the caller's order to that of the tree, and back.
#pragma once

#include "domain/distributed_tree.hpp"
#include "domain/input/fields.hpp"

namespace kith::KITH_BACKEND {

/// The number of rows in an array by tree index, which is padded like the points.
template <class Real>
i64 paddedCount(const DistributedTree<Real>& tree) {
  return roundUp(tree.owned(), kWidth);
}

/// Rows of `width` values by the tree index of `points`, and padded like them.
template <class T, class Real>
Buffer<T> inTreeOrder(Device& device, const PointsView<Real>& points, const Buffer<T>& byLocalIndex, i64 width = 1) {
  const i64 rows = roundUp(points.count, kWidth);
  Buffer<T> ordered(device, rows * width);
  device.copyRows(
      {ordered.data(), byLocalIndex.data(), rows, width * i64{sizeof(T)}, nullptr, asIntegers(points.localIndices)});
  return ordered;
}

/// The same, from the caller's order. Collective.
template <class T, class Real>
Buffer<T> inTreeOrder(const DistributedTree<Real>& tree, Buffer<T> given, i64 width = 1) {
  return inTreeOrder(tree.runtime.device, tree.local.view.points, tree.toOwners(std::move(given), width), width);
}

/// A field's values, which must be finite. Nothing if it was not given. Collective.
template <class Real>
Buffer<double> readInTreeOrder(const DistributedTree<Real>& tree, const Field& field, const char* name) {
  return field ? inTreeOrder(tree, readReals(tree.runtime, field, name), field.width) : Buffer<double>();
}

/// A result in the points' precision, with a row for each point that this rank gave to `tree`. None if it has no
/// `columns`.
template <class Real>
Array makeRows(const DistributedTree<Real>& tree, const Array& lent, i64 columns, Memory memory, const char* name) {
  if (columns == 0) return {};
  return makeResult(tree.runtime, lent, tree.facts.given, columns, scalar_of<Real>, memory, name);
}

/// Fills such a result, if there is one, with `value(tree index, column)`. Collective.
template <class Real, class Value>
void deliverRows(const DistributedTree<Real>& tree, const Array& result, Value value) {
  if (!result) return;
  Device& device = tree.runtime.device;
  const Phase returning(tree.runtime, "return");
  const i64 columns = result.columns();
  const bool inPlace = tree.migration().isIdentity() && result.memory() == device.memory();
  Buffer<Real> byLocalIndex(device, inPlace ? 0 : tree.owned() * columns);
  Real* const rows = inPlace ? static_cast<Real*>(result.data()) : byLocalIndex.data();
  const LocalIndex* const localIndices = tree.local.view.points.localIndices;
  forEach(device, tree.owned(), [=] KITH_DEVICE(i64 point) {
    for (i64 column = 0; column < columns; ++column) {
      const auto rounded = static_cast<Real>(value(point, column));
      rows[localIndices[point] * columns + column] =
          magnitude(rounded) <= infinity<Real>() ? rounded : notANumber<Real>();
    }
  });
  if (!inPlace) tree.deliver(result, byLocalIndex.data());
}

}  // namespace kith::KITH_BACKEND
