// Selection in registers, by fixed networks of comparisons, so that lanes never diverge.
#pragma once

#include "src/device/portable.hpp"

namespace kith::gpu {

__device__ KITH_INLINE void orderPair(u32& a, u32& b) {
  const u32 low = min(a, b);
  b = max(a, b);
  a = low;
}

/// Batcher's odd-even merge of the two sorted halves of every `Stride`th of `Length` values from `First`.
template <int First, int Length, int Stride, int N>
__device__ KITH_INLINE void mergeOddEven(u32 (&values)[N]) {
  if constexpr (2 * Stride < Length) {
    mergeOddEven<First, Length, 2 * Stride>(values);
    mergeOddEven<First + Stride, Length, 2 * Stride>(values);
#pragma unroll
    for (int i = First + Stride; i + Stride < First + Length; i += 2 * Stride) orderPair(values[i], values[i + Stride]);
  } else {
    orderPair(values[First], values[First + Stride]);
  }
}

template <int First, int Length, int N>
__device__ KITH_INLINE void sortRange(u32 (&values)[N]) {
  if constexpr (Length > 1) {
    sortRange<First, Length / 2>(values);
    sortRange<First + Length / 2, Length / 2>(values);
    mergeOddEven<First, Length, 1>(values);
  }
}

/// Leaves the least K keys of both in `best`, which ascends, and the others in `batch`. Both sizes are powers of two.
template <int K, int Batch>
__device__ KITH_INLINE void keepLeast(u32 (&best)[K], u32 (&batch)[Batch]) {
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
