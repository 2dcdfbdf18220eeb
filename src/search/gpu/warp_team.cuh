#pragma once

#include "src/device/executor.hpp"
#include "src/search/gpu/warp_sort.cuh"
#include "src/search/tasks.hpp"

namespace kith::gpu {

/// The GPU's team (see "src/search/walk.hpp").
template <class Real>
class WarpTeam {
 public:
  using Value = Real;
  using Lanes = Real;
  static constexpr u32 kCheapToSort = 0;  // one entry past a power of two doubles the network

  __device__ explicit WarpTeam(const Space<Real>& space) : space_(space) {}

  __device__ KITH_INLINE void aim(const Bounds<Real>& box, Real limit) {
    query_ = box.low;
    plain_ = space_.dimensions == 3 && limit < clearanceSquared(box, space_, 3);
  }

  __device__ KITH_INLINE void squares(const Real* block, Real& out) const {
    out = sumSides(
        [&]<bool Wrap>(int axis, int at) { return axisDistance<Wrap>(block[at], query_[axis], space_.period[axis]); });
  }

  __device__ KITH_INLINE void gaps(const Real* lows, const Real* highs, Real& out) const {
    out = sumSides([&]<bool Wrap>(int axis, int at) {
      return axisGap<Wrap>(query_[axis], query_[axis], lows[at], highs[at], space_.period[axis]);
    });
  }

  __device__ KITH_INLINE void spans(const Real* lows, const Real* highs, Real& out) const {
    out = sumSides([&]<bool Wrap>(int axis, int at) {
      return axisSpan<Wrap>(query_[axis], lows[at], highs[at], space_.period[axis]);
    });
  }

  __device__ KITH_INLINE void load(const Real* values, Real& out) const { out = values[laneIndex()]; }
  __device__ KITH_INLINE Real pick(Real lanes, int lane) const { return __shfl_sync(kAllLanes, lanes, lane); }
  __device__ KITH_INLINE u32 atMost(Real lanes, Real bound) const { return ballot(lanes <= bound); }
  __device__ KITH_INLINE u32 equalTo(const u32* numbers, u32 number) const {
    return ballot(numbers[laneIndex()] == number);
  }

  __device__ KITH_INLINE u32 below(Real lanes, Real bound) const { return ballot(lanes < bound); }

  __device__ KITH_INLINE int leastNumber(const u32* numbers, u32 mask) const {
    const u32 number = isIn(mask) ? numbers[laneIndex()] : kNone;
    return lowestBit(ballot(number == warpMin(number)));
  }

  /// To the leading bits, which is all that an order of visits needs.
  __device__ KITH_INLINE int least(Real lanes, u32 mask) const {
    return warpMin(isIn(mask) ? leadingBits(lanes) / kWidth * kWidth + laneIndex() : kNone) % kWidth;
  }

  __device__ KITH_INLINE int append(u32 mask, Real lanes, const u32* numbers, Real* toSquares, u32* toNumbers) const {
    const u32 number = numbers[laneIndex()];
    __syncwarp();
    if (isIn(mask)) {
      toSquares[countBits(mask & lanesBelow())] = lanes;
      toNumbers[countBits(mask & lanesBelow())] = number;
    }
    __syncwarp();
    return countBits(mask);
  }

  __device__ KITH_INLINE static void sort(Real* squares, u32* numbers, u32 count) {
    sortInWarp<Real>({squares, numbers, count});
  }

  template <class Body>
  __device__ KITH_INLINE void forLanes(u32 mask, Real lanes, Body body) const {
    if (isIn(mask)) body(laneIndex(), lanes);
  }

  template <class Term>
  __device__ KITH_INLINE auto sum(u32 mask, Term term) const {
    return reduceWarp(isIn(mask) ? term(laneIndex()) : 0, Plus{});
  }

  template <class Body>
  __device__ KITH_INLINE void each(u32 count, Body body) const {
    for (u32 i = laneIndex(); i < count; i += kWidth) body(i);
    __syncwarp();
  }

  template <class Body>
  __device__ KITH_INLINE void once(u32 i, Body body) const {
    if (i % kWidth == laneIndex()) body();
  }

  __device__ KITH_INLINE void prefetch(const RowSink<Real>& /*sink*/, u64 /*row*/) const {}

 private:
  __device__ KITH_INLINE static bool isIn(u32 mask) { return mask >> laneIndex() & 1; }

  template <class Side>
  __device__ KITH_INLINE Real sumSides(Side side) const {
    const int lane = laneIndex();
    if (plain_)
      return sumSquares(3, [&](int axis) { return side.template operator()<false>(axis, axis * kWidth + lane); });
    return sumSquares(space_.dimensions,
                      [&](int axis) { return side.template operator()<true>(axis, axis * kWidth + lane); });
  }

  const Space<Real>& space_;
  Point<Real> query_;
  bool plain_;  ///< Three dimensions, and no face within reach.
};

}  // namespace kith::gpu
