#pragma once

#include "src/search/gpu/warp.cuh"
#include "src/search/range/pair_task.hpp"

namespace kith::gpu {

/// Which bins a block of threads keeps in shared memory.
struct HistogramShape {
  u32 firstBin;  ///< Those from this one on, since the farthest bins take the most pairs.
  u32 bins;
  u32 copies;  ///< Of each bin, so that lanes seldom meet in one. A power of two.

  __host__ __device__ constexpr u32 slots() const { return bins * copies; }
};

/// The pairs that a block has found, until they are added to the task's bins. Shared memory has quick atomic additions
/// only for 32 bits, so a sum of weights is four words, and only the highest has a sign.
template <bool Weighted>
class BlockHistogram {
 public:
  static constexpr u32 kWordsPerSlot = Weighted ? 5 : 1;

  /// For `bins` bins, in at most `bytes`. The GPU merges the lanes that add 1 to one word, so counts need no copies.
  __host__ __device__ static constexpr HistogramShape shapeFor(u32 bins, u32 bytes) {
    const u32 most = (bytes / sizeof(u32) - 1) / kWordsPerSlot;
    HistogramShape shape{bins - lesser(bins, most), lesser(bins, most), 1};
    while (Weighted && shape.copies < kWidth && 2 * shape.slots() <= most) shape.copies *= 2;
    return shape;
  }

  __host__ __device__ static constexpr u32 bytesOf(const HistogramShape& shape) {
    return (shape.slots() * kWordsPerSlot + 1) * sizeof(u32);
  }

  /// The whole block calls this.
  __device__ KITH_INLINE BlockHistogram(const HistogramShape& shape, u32* words, PairBin* bins)
      : shape_(shape), words_(words), bins_(bins) {
    for (u32 i = threadIdx.x; i < kWordsPerSlot * shape.slots(); i += blockDim.x) words[i] = 0;
    __syncthreads();
  }

  __device__ KITH_INLINE bool holdsAllBins() const { return shape_.firstBin == 0; }

  /// Adds an unweighted pair with no branch, if it `holdsAllBins`. The bin after the last is a spare word.
  __device__ KITH_INLINE void countOrDiscard(u32 bin) const { atomicAdd(words_ + bin, 1U); }

  __device__ KITH_INLINE void add(u32 bin, i128 weight) const {
    if (bin < shape_.firstBin) {
      PairBin pair{1, {}};
      if constexpr (Weighted) pair.weight.add(weight);
      return atomic::addPairs(bins_ + bin, pair);
    }
    u32 slot = bin - shape_.firstBin;
    if constexpr (Weighted) slot = slot * shape_.copies + (laneIndex() & (shape_.copies - 1));
    atomicAdd(words_ + slot, 1U);
    if constexpr (Weighted) addWeight(bin, slot, weight);
  }

  /// Moves the counts to the task's bins, before they can overflow. One warp calls this, and others may go on adding.
  __device__ KITH_INLINE void drainCounts() const {
#pragma unroll 1
    for (u32 slot = laneIndex(); slot < shape_.slots(); slot += kWidth) {
      atomic::addPairs(bins_ + shape_.firstBin + slot / shape_.copies, {atomicExch(words_ + slot, 0U), {}});
    }
  }

  /// The whole block calls this, once.
  __device__ KITH_INLINE void finish() const {
    __syncthreads();
    for (u32 bin = threadIdx.x; bin < shape_.bins; bin += blockDim.x) {
      u64 count = 0;
      ProductSum weight{};
#pragma unroll 1
      for (u32 slot = bin * shape_.copies; slot < (bin + 1) * shape_.copies; ++slot) {
        count += words_[slot];
        if constexpr (Weighted) {
          weight.low += u64{*word(1, slot)} << 32 | *word(0, slot);
          weight.high += static_cast<i64>(u64{*word(3, slot)} << 32 | *word(2, slot));
        }
      }
      PairBin* const total = bins_ + shape_.firstBin + bin;
      if (count != 0) atomic::addWide(&total->count, count);
      if (weight.low != 0) atomic::addWide(&total->weight.low, weight.low);
      if (weight.high != 0) atomic::addWide(&total->weight.high, weight.high);
    }
  }

 private:
  __device__ KITH_INLINE u32* word(int place, u32 slot) const { return words_ + (place + 1) * shape_.slots() + slot; }

  /// Words of zero are skipped, which is half of them if the weights were given in single precision.
  __device__ KITH_INLINE void addWeight(u32 bin, u32 slot, i128 weight) const {
    u32 carry = 0;
#pragma unroll
    for (int place = 0; place < 3; ++place) {
      u64 sum = u64{static_cast<u32>(weight >> (32 * place))} + carry;
      if (static_cast<u32>(sum) != 0) sum += atomicAdd(word(place, slot), static_cast<u32>(sum));
      carry = sum >> 32;
    }
    const int top = static_cast<int>(weight >> 96) + static_cast<int>(carry);
    if (top == 0) return;
    const i64 sum = i64{static_cast<int>(atomicAdd(word(3, slot), static_cast<u32>(top)))} + top;
    const i64 overflow = sum - static_cast<int>(sum);
    if (overflow != 0) atomic::addWide(&bins_[bin].weight.high, i128{overflow} * (i64{1} << 32));
  }

  const HistogramShape& shape_;
  u32* words_;  ///< The count of each slot, and then each word of the weights in turn.
  PairBin* bins_;
};

}  // namespace kith::gpu
