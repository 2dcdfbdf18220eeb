#pragma once

#include "src/device/executor.hpp"
#include "src/tree/tree_view.hpp"

namespace kith::KITH_BACKEND {

/// Points in the tree's layout.
template <class Real>
struct PointBlocks {
  Buffer<Real> coordinates;
  Buffer<LocalIndex> localIndices;
  i64 count = 0;
  int dimensions = 0;

  PointsView<Real> view() const {
    return {coordinates.data(), localIndices.data(), static_cast<u32>(count), dimensions};
  }
};

/// Read by wide loads.
template <class T>
struct alignas(16) Quad {
  T at[4];
};

/// Combines the 32 values of a row of a block.
template <class T, class Combine>
KITH_DEVICE KITH_INLINE T foldRow(const T* row, Combine combine) {
  const auto* const quads = reinterpret_cast<const Quad<T>*>(row);
  Quad<T> folded = quads[0];
  KITH_UNROLL
  for (int i = 1; i < kWidth / 4; ++i) {
    const Quad<T> next = quads[i];
    for (int j = 0; j < 4; ++j) folded.at[j] = combine(folded.at[j], next.at[j]);
  }
  return combine(combine(folded.at[0], folded.at[1]), combine(folded.at[2], folded.at[3]));
}

inline constexpr i64 kPrefetchDistance = 24;

template <class Real>
KITH_DEVICE KITH_INLINE void storePoint(Real* blocks, TreeIndex index, const Point<Real>& point, int dimensions) {
  Real* const first = blocks + blockedAt(index, dimensions);
  forAxes(dimensions, [&](int axis) { first[axis * kWidth] = point[axis]; });
}

/// Blocks of the points `source(order[i])`, whose local indices are `order[i]`. A null order stands for 0, 1, 2, ...
template <class Real, class Source>
PointBlocks<Real> gatherBlocks(Device& device, Source source, const u32* order, i64 count, int dimensions) {
  const i64 padded = roundUp(count, kWidth);
  PointBlocks<Real> blocks{{device, padded * dimensions}, {device, padded}, count, dimensions};
  Real* const coordinates = blocks.coordinates.data();
  LocalIndex* const localIndices = blocks.localIndices.data();
  forEach(device, padded, [=] KITH_DEVICE(i64 treeIndex) {
    const i64 item = lesser(treeIndex, count - 1);
    const u32 from = order != nullptr ? order[item] : item;
    if (order != nullptr) source.prefetch(order[lesser(treeIndex + kPrefetchDistance, count - 1)]);
    storePoint(coordinates, treeIndex, source(from), dimensions);
    localIndices[treeIndex] = LocalIndex{from};
  });
  return blocks;
}

/// Copies of some `leaves` of `points`, which hold `count` points. Only the last may be partly filled.
template <class Real>
PointBlocks<Real> gatherLeaves(Device& device, const PointsView<Real>& points, const u32* leaves, i64 count) {
  const i64 size = divideUp(count, kWidth);
  const i64 values = i64{kWidth} * points.dimensions;
  PointBlocks<Real> blocks{{device, size * values}, {}, count, points.dimensions};
  blocks.localIndices = Buffer<LocalIndex>(device, size * kWidth);
  device.copyRows({blocks.coordinates.data(), points.coordinates, size, values * i64{sizeof(Real)}, nullptr, leaves});
  device.copyRows(
      {blocks.localIndices.data(), points.localIndices, size, kWidth * sizeof(LocalIndex), nullptr, leaves});
  return blocks;
}

}  // namespace kith::KITH_BACKEND
