// Warp-level operations that the GPU kernels share.
#pragma once

#include "src/geometry/leading_bits.hpp"
#include "src/tree/tree_view.hpp"

namespace kith::gpu {

inline constexpr u32 kAllLanes = ~0U;

/// `wanted` blocks, or as many as a multiprocessor can hold. A kernel's registers are fitted to its number of blocks.
__host__ __device__ constexpr int blocksThatFit(int wanted, int warpsInBlock) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ / 100 == 10
  return lesser(wanted, lesser(32, 64 / warpsInBlock));
#else
  return lesser(wanted, lesser(16, 32 / warpsInBlock));
#endif
}

__device__ KITH_INLINE int laneIndex() { return threadIdx.x % kWidth; }
__device__ KITH_INLINE u32 lanesBelow() { return (1U << laneIndex()) - 1; }
__device__ KITH_INLINE u32 ballot(bool vote) { return __ballot_sync(kAllLanes, vote); }
__device__ KITH_INLINE bool anyLane(bool vote) { return __any_sync(kAllLanes, vote); }

#if __CUDA_ARCH__ >= 800
__device__ KITH_INLINE u32 warpMin(u32 value) { return __reduce_min_sync(kAllLanes, value); }
__device__ KITH_INLINE u32 warpMax(u32 value) { return __reduce_max_sync(kAllLanes, value); }
__device__ KITH_INLINE u32 warpOr(u32 value) { return __reduce_or_sync(kAllLanes, value); }
#else
__device__ KITH_INLINE u32 warpMin(u32 value) {
  for (int flip = 16; flip > 0; flip /= 2) value = lesser(value, __shfl_xor_sync(kAllLanes, value, flip));
  return value;
}

__device__ KITH_INLINE u32 warpMax(u32 value) { return ~warpMin(~value); }

__device__ KITH_INLINE u32 warpOr(u32 value) {
  for (int flip = 16; flip > 0; flip /= 2) value |= __shfl_xor_sync(kAllLanes, value, flip);
  return value;
}
#endif

/// A value that all lanes share, in a form that tells the compiler so. One branch on a value that might differ makes it
/// guard every later vote against divergence.
__device__ KITH_INLINE u32 uniform(u32 value) { return __shfl_sync(kAllLanes, value, 0); }

/// This lane's `value`, in a form that the compiler keeps in a register. It would otherwise work it out at each use.
__device__ KITH_INLINE u32 pinned(u32 value) { return __shfl_sync(kAllLanes, value, laneIndex()); }

// Shared memory by address. Given a pointer in a hot loop, the compiler works out the block's base at every store.
__device__ KITH_INLINE u32 sharedAddress(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ KITH_INLINE void storeShared(u32 address, u32 value) {
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(address), "r"(value));
}

__device__ KITH_INLINE void storeShared(u32 address, unsigned short value) {
  asm volatile("st.shared.u16 [%0], %1;" ::"r"(address), "h"(value));
}

__device__ KITH_INLINE u32 loadShared(u32 address) {
  u32 value = 0;
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(value) : "r"(address));
  return value;
}

__device__ KITH_INLINE u32 loadSharedShort(u32 address) {
  u32 value = 0;
  asm volatile("ld.shared.u16 %0, [%1];" : "=r"(value) : "r"(address));
  return value;
}

/// The box around the lanes' points.
template <int Dim, class Real>
__device__ KITH_INLINE Bounds<Real> warpBounds(const Point<Real>& point) {
  Bounds<Real> box{point, point};
#pragma unroll 1
  for (int flip = 16; flip > 0; flip /= 2) {
    forAxes(Dim, [&](int axis) {
      box.low[axis] = lesser(box.low[axis], __shfl_xor_sync(kAllLanes, box.low[axis], flip));
      box.high[axis] = greater(box.high[axis], __shfl_xor_sync(kAllLanes, box.high[axis], flip));
    });
  }
  return box;
}

template <int Dim, class Real>
__device__ KITH_INLINE Real gapBetween(const Bounds<Real>& a, const Bounds<Real>& b, const Space<Real>& space,
                                       bool wraps) {
  return wraps ? gapSquared<true>(a, b, space.period, Dim) : gapSquared<false>(a, b, space.period, Dim);
}

/// Never less than the squared distance from `point` to a point in `box`.
template <int Dim, class Real>
__device__ KITH_INLINE Real spanBetween(const Point<Real>& point, const Bounds<Real>& box, const Space<Real>& space) {
  return sumSquares(
      Dim, [&](int axis) { return axisSpan<true>(point[axis], box.low[axis], box.high[axis], space.period[axis]); });
}

/// A neighbour, ordered by (square, index).
template <class Real>
struct alignas(2 * sizeof(Real)) Entry {
  LocalIndex index;
  Real square;

  /// Follows every real one.
  __device__ KITH_INLINE static Entry missing() { return {kNoPoint, infinity<Real>()}; }

  __device__ KITH_INLINE bool operator<(const Entry& other) const {
    if constexpr (sizeof(Real) == 4) return bitCast<u64>(*this) < bitCast<u64>(other);
    return (square < other.square) | ((square == other.square) & (index < other.index));
  }
};

/// A point and a 32-bit tag in shared memory, read by all lanes with as few loads as can be.
template <class Real, int Dim>
struct alignas(16) Candidate {
  Real at[Dim + 1];

  Candidate() = default;

  __device__ KITH_INLINE Candidate(const Point<Real>& point, u32 tag) {
    forAxes(Dim, [&](int axis) { at[axis] = point[axis]; });
    if constexpr (sizeof(Real) == 4) {
      at[Dim] = __uint_as_float(tag);
    } else {
      at[Dim] = __hiloint2double(0, tag);
    }
  }

  __device__ KITH_INLINE Point<Real> point() const {
    Point<Real> result{};
    forAxes(Dim, [&](int axis) { result[axis] = at[axis]; });
    return result;
  }

  __device__ KITH_INLINE u32 tag() const {
    if constexpr (sizeof(Real) == 4) {
      return __float_as_uint(at[Dim]);
    } else {
      return __double2loint(at[Dim]);
    }
  }
};

}  // namespace kith::gpu
