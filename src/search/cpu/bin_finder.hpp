#pragma once

#include <type_traits>
#include <utility>

#include "src/search/range/sight_task.hpp"

namespace kith::cpu {

/// Calls `body(i)` for each i below `count`, and on to the end of a block, so that the loop needs only whole vectors.
template <class Body>
KITH_INLINE void forWholeBlocks(int count, Body body) {
  const auto end = static_cast<int>(roundUp(count, kWidth));
  for (int i = 0; i < end; ++i) body(i);
}

/// Finds the bins of many squares at once. Vectors are slow to look up a table, so where it can it uses arithmetic for
/// equal bins, or compares the squares with the few edges that lie among them.
///
/// Each list of squares is padded to the end of a block with copies of its first.
template <class Real>
class BinFinder {
 public:
  explicit BinFinder(const BinAxis<Real>& axis) : axis_(axis) {
    const Real low = squareRoot(greater(axis.edges[0], Real{0}));
    const Real perLength = static_cast<Real>(axis.bins) / (squareRoot(axis.edges[axis.bins]) - low);
    ruler_ = {perLength * perLength, static_cast<float>(1 - low * perLength)};
    isEven_ = axis.bins > kFewEdges / 2;
    for (u32 edge = 0; edge <= axis.bins && isEven_; ++edge) {
      const float error = magnitude(ruler_.at(greater(axis.edges[edge], Real{0})) - static_cast<float>(edge + 1));
      isEven_ = error < kWidestMargin;
      margin_ = greater(margin_, error);
    }
  }

  /// Sets `below` to the number of edges below each of `squares`.
  KITH_INLINE void find(const Real* __restrict squares, int count, u32* __restrict below) const {
    if (isEven_ && findByRuler(squares, count, below)) return;
    if (findByComparing(squares, count, below)) return;
    const BinAxis<Real> axis = axis_;
    for (int i = 0; i < count; ++i) below[i] = axis.edgesBelow(squares[i]);
  }

  /// Calls `add(below, number)` with the number of `squares` that have `below` edges below them, for each that may
  /// occur. This takes a pass over the squares for each edge among them.
  template <class Add>
  KITH_INLINE void tally(const Real* squares, int count, Add add) const {
    const auto [first, last] = edgesAmong(squares, count);
    Bits left = count;
    for (u32 edge = first; edge < last; ++edge) {
      const Real limit = axis_.edges[edge];
      Bits above = squares[0] > limit ? count - roundUp(count, kWidth) : 0;  // takes off the padding
      forWholeBlocks(count, [&](int i) { above += squares[i] > limit ? 1 : 0; });
      add(edge, left - above);
      left = above;
    }
    add(last, left);
  }

 private:
  using Bits = std::conditional_t<sizeof(Real) == 4, int, i64>;  // which the compiler, unlike reals, may reorder
  static constexpr u32 kFewEdges = 16;
  static constexpr float kWidestMargin = 0x1p-11F;

  /// Reads about k + 1 at edge k, if the bins are equal.
  struct Ruler {
    Real scale;
    float offset;

    KITH_INLINE float at(Real square) const { return squareRoot(static_cast<float>(square * scale)) + offset; }
  };

  /// The ruler never falls as a square rises, and no edge reads more than the margin from its whole number. So a
  /// reading that is farther than that from any whole number settles the bin exactly. False if one is not.
  KITH_INLINE bool findByRuler(const Real* __restrict squares, int count, u32* __restrict below) const {
    const Ruler ruler = ruler_;
    const float highest = static_cast<float>(axis_.bins) + 1.5F;
    const float sure = 0.5F - margin_;
    u32 doubts = 0;
    forWholeBlocks(count, [&](int i) {
      const float reading = lesser(greater(ruler.at(squares[i]), 0.5F), highest);
      const auto whole = static_cast<int>(reading);
      below[i] = whole;
      doubts |= magnitude(reading - static_cast<float>(whole) - 0.5F) < sure ? 0 : 1;
    });
    return doubts == 0;
  }

  /// How many edges lie below the least of the squares, and below the greatest.
  KITH_INLINE std::pair<u32, u32> edgesAmong(const Real* squares, int count) const {
    auto least = bitCast<Bits>(squares[0]);
    Bits most = least;
    forWholeBlocks(count, [&](int i) {
      least = lesser(least, bitCast<Bits>(squares[i]));
      most = greater(most, bitCast<Bits>(squares[i]));
    });
    return {axis_.edgesBelow(bitCast<Real>(least)), axis_.edgesBelow(bitCast<Real>(most))};
  }

  /// False if too many edges lie among the squares.
  KITH_INLINE bool findByComparing(const Real* __restrict squares, int count, u32* __restrict below) const {
    const auto [first, last] = edgesAmong(squares, count);
    if (last - first > kFewEdges) return false;
    forWholeBlocks(count, [&](int i) { below[i] = first; });
    for (u32 edge = first; edge < last; ++edge) {
      const Real limit = axis_.edges[edge];
      forWholeBlocks(count, [&](int i) { below[i] += squares[i] > limit ? 1 : 0; });
    }
    return true;
  }

  BinAxis<Real> axis_;
  Ruler ruler_;
  bool isEven_;
  float margin_ = 0;
};

}  // namespace kith::cpu
