#pragma once

#include "src/device/warp_reduce.cuh"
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

  class SubsetSums {
   public:
    __device__ KITH_INLINE void set(const i64* values) { value_ = values[laneIndex()]; }
    __device__ KITH_INLINE i64 of(u32 mask) const { return sumOverLanes(isIn(mask) ? value_ : 0); }

   private:
    i64 value_ = 0;
  };

  __device__ explicit WarpTeam(const Space<Real>& space) : space_(space) {}

  __device__ KITH_INLINE void setQuery(const Bounds<Real>& box, Real limit) {
    query_ = box.low;
    high_ = box.high;
    plain3D_ = space_.dimensions == 3 && limit < clearanceSquared(box, space_, 3);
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

  __device__ KITH_INLINE void boxGaps(const Real* lows, const Real* highs, Real& out) const {
    out = sumSides([&]<bool Wrap>(int axis, int at) {
      return axisGap<Wrap>(query_[axis], high_[axis], lows[at], highs[at], space_.period[axis]);
    });
  }

  __device__ KITH_INLINE void spans(const Real* lows, const Real* highs, Real& out) const {
    out = sumSides([&]<bool Wrap>(int axis, int at) {
      return axisSpan<Wrap>(query_[axis], lows[at], highs[at], space_.period[axis]);
    });
  }

  __device__ KITH_INLINE void squaresFrom(const Real* point, const Real* block, Real& out) const {
    out = sumSides([&]<bool Wrap>(int axis, int at) {
      return axisDistance<Wrap>(block[at], point[axis * kWidth], space_.period[axis]);
    });
  }

  __device__ KITH_INLINE void gapsFrom(const Real* low, const Real* high, const Real* lows, const Real* highs,
                                       Real& out) const {
    out = sumSides([&]<bool Wrap>(int axis, int at) {
      return axisGap<Wrap>(low[axis * kWidth], high[axis * kWidth], lows[at], highs[at], space_.period[axis]);
    });
  }

  __device__ KITH_INLINE void spansFrom(const Real* low, const Real* high, const Real* block, Real& out) const {
    out = sumSides([&]<bool Wrap>(int axis, int at) {
      return axisSpan<Wrap>(block[at], low[axis * kWidth], high[axis * kWidth], space_.period[axis]);
    });
  }

  __device__ KITH_INLINE void load(const Real* values, Real& out) const { out = values[laneIndex()]; }
  __device__ KITH_INLINE Real pick(Real lanes, int lane) const { return __shfl_sync(kAllLanes, lanes, lane); }
  __device__ KITH_INLINE u32 atMost(Real lanes, Real bound) const { return ballot(lanes <= bound); }
  __device__ KITH_INLINE u32 atMostEach(Real lanes, const Real* bounds) const {
    return atMost(lanes, bounds[laneIndex()]);
  }

  template <class Keep>
  __device__ KITH_INLINE u32 filter(u32 mask, Real lanes, Keep keep) const {
    return ballot(isIn(mask) && keep(laneIndex(), lanes));
  }

  __device__ KITH_INLINE void raise(Real& lanes, Real floor) const { lanes = greater(lanes, floor); }
  __device__ KITH_INLINE void raiseEach(Real& lanes, const Real* floors) const { raise(lanes, floors[laneIndex()]); }

  __device__ KITH_INLINE Real minimum(Real lanes, u32 mask) const {
    const Real value = isIn(mask) ? lanes : infinity<Real>();
    if constexpr (sizeof(Real) == 4) {
      const u32 bits = bitCast<u32>(value);
      const u32 least = warpMin(bits >> 31 ? ~bits : bits | 1U << 31);  // these order as the values do
      return bitCast<Real>(least >> 31 ? least ^ 1U << 31 : ~least);
    } else {
      return pick(reduceWarp(value, [](Real a, Real b) { return lesser(a, b); }), 0);
    }
  }

  __device__ KITH_INLINE Real maximum(Real lanes, u32 mask) const { return -minimum(-lanes, mask); }

  template <class Index>
  __device__ KITH_INLINE u32 equalTo(const Index* indices, Index index) const {
    return ballot(indices[laneIndex()] == index);
  }

  __device__ KITH_INLINE u32 below(Real lanes, Real bound) const { return ballot(lanes < bound); }

  __device__ KITH_INLINE int leastIndex(const LocalIndex* indices, u32 mask) const {
    const u32 index = isIn(mask) ? indices[laneIndex()] : kNoPoint;
    return lowestBit(ballot(index == warpMin(index)));
  }

  /// Compares only the leading bits, which is enough to choose the node to enter next.
  __device__ KITH_INLINE int least(Real lanes, u32 mask) const {
    return warpMin(isIn(mask) ? leadingBits(lanes) / kWidth * kWidth + laneIndex() : kNone) % kWidth;
  }

  __device__ KITH_INLINE int append(u32 mask, Real lanes, const LocalIndex* indices, Real* toSquares,
                                    LocalIndex* toIndices) const {
    const LocalIndex index = indices[laneIndex()];
    __syncwarp();
    if (isIn(mask)) {
      toSquares[countBits(mask & lanesBelow())] = lanes;
      toIndices[countBits(mask & lanesBelow())] = index;
    }
    __syncwarp();
    return countBits(mask);
  }

  __device__ KITH_INLINE static void sort(Real* squares, LocalIndex* indices, u32 count) {
    sortInWarp<Real>({squares, indices, count});
  }

  template <class Body>
  __device__ KITH_INLINE void forLanes(u32 mask, Real lanes, Body body) const {
    if (isIn(mask)) body(laneIndex(), lanes);
  }

  template <class Term>
  __device__ KITH_INLINE auto sum(u32 mask, Term term) const {
    return sumOverLanes(isIn(mask) ? term(laneIndex()) : 0);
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

  __device__ KITH_INLINE void sync() const { __syncwarp(); }

 private:
  __device__ KITH_INLINE static bool isIn(u32 mask) { return mask >> laneIndex() & 1; }

  template <class Side>
  __device__ KITH_INLINE Real sumSides(Side side) const {
    const int lane = laneIndex();
    if (plain3D_)
      return sumSquares(3, [&](int axis) { return side.template operator()<false>(axis, axis * kWidth + lane); });
    return sumSquares(space_.dimensions,
                      [&](int axis) { return side.template operator()<true>(axis, axis * kWidth + lane); });
  }

  const Space<Real>& space_;
  Point<Real> query_;
  Point<Real> high_;  ///< Only `boxGaps` reads this, so that searches from a point need no registers for it.
  bool plain3D_;      ///< Three dimensions, and no face within reach.
};

}  // namespace kith::gpu
