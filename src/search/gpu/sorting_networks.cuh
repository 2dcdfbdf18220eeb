// Selection in registers, by fixed networks of comparisons, so that lanes never diverge.
#pragma once

#include "src/device/portable.hpp"

namespace kith::gpu {

/// A neighbour, ordered by (square, number).
template <class Real>
struct alignas(2 * sizeof(Real)) Entry {
  u32 number;
  Real square;

  __device__ KITH_INLINE bool operator<(const Entry& other) const {
    if constexpr (sizeof(Real) == 8) {
      return square < other.square || (square == other.square && number < other.number);
    } else {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
      // These GPUs compare doubles at full speed, in one instruction, and the order is that of the integers.
      return __hiloint2double(__float_as_int(square), number) <
             __hiloint2double(__float_as_int(other.square), other.number);
#else
      return bitCast<u64>(*this) < bitCast<u64>(other);
#endif
    }
  }
};

template <class T>
__device__ KITH_INLINE void orderPair(T& a, T& b) {
  const bool swap = b < a;
  const T low = {swap ? b.number : a.number, swap ? b.square : a.square};
  b = {swap ? a.number : b.number, swap ? a.square : b.square};
  a = low;
}

/// Batcher's odd-even merge of the two sorted halves of every `Stride`th of `Length` values from `First`.
template <int First, int Length, int Stride, class T, int N>
__device__ KITH_INLINE void mergeOddEven(T (&values)[N]) {
  if constexpr (2 * Stride < Length) {
    mergeOddEven<First, Length, 2 * Stride>(values);
    mergeOddEven<First + Stride, Length, 2 * Stride>(values);
#pragma unroll
    for (int i = First + Stride; i + Stride < First + Length; i += 2 * Stride) orderPair(values[i], values[i + Stride]);
  } else {
    orderPair(values[First], values[First + Stride]);
  }
}

template <int First, int Length, class T, int N>
__device__ KITH_INLINE void sortRange(T (&values)[N]) {
  if constexpr (Length > 1) {
    sortRange<First, Length / 2>(values);
    sortRange<First + Length / 2, Length / 2>(values);
    mergeOddEven<First, Length, 1>(values);
  }
}

/// Leaves in `best`, ascending as it was before, the least K of it and `batch`. Both sizes are powers of two.
template <class T, int K, int Batch>
__device__ KITH_INLINE void keepLeast(T (&best)[K], T (&batch)[Batch]) {
  sortRange<0, Batch>(batch);
#pragma unroll
  for (int i = 0; i < Batch; ++i) orderPair(best[K - 1 - i], batch[i]);  // `best` now rises, then falls
#pragma unroll
  for (int stride = K / 2; stride > 0; stride /= 2) {
#pragma unroll
    for (int i = 0; i < K; ++i) {
      if ((i & stride) == 0) orderPair(best[i], best[i + stride]);
    }
  }
}

}  // namespace kith::gpu
