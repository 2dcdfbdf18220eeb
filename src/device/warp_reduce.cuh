#pragma once

#include "src/device/portable.hpp"

namespace kith::gpu {

/// `value` from the lane whose number differs from this one's by the bits of `flip`.
template <class T>
__device__ KITH_INLINE T shuffleXor(T value, int flip) {
  static_assert(sizeof(T) % 4 == 0);
  struct Words {
    u32 at[sizeof(T) / 4];
  };
  auto words = bitCast<Words>(value);
#pragma unroll
  for (u32& word : words.at) word = __shfl_xor_sync(~0U, word, flip);
  return bitCast<T>(words);
}

template <class T, class Combine>
__device__ KITH_INLINE T reduceWarp(T value, Combine combine) {
#pragma unroll 1
  for (int flip = 16; flip > 0; flip /= 2) value = combine(value, shuffleXor(value, flip));
  return value;
}

template <class T>
__device__ KITH_INLINE T sumOverLanes(T value) {
  return reduceWarp(value, [](T a, T b) { return a + b; });
}

}  // namespace kith::gpu
