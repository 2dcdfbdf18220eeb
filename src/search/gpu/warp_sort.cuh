// One warp sorts a list of neighbours of any length, by a bitonic network. Every comparison in it ascends, so entries
// past the end can be left out. Each merge starts by comparing entries that mirror each other.
#pragma once

#include "src/search/gpu/warp.cuh"

namespace kith::gpu {

template <class Real>
struct EntryList {
  Real* squares;
  LocalIndex* indices;
  u32 count;

  __device__ KITH_INLINE Entry<Real> get(u32 at) const {
    return at < count ? Entry<Real>{indices[at], squares[at]} : Entry<Real>::missing();
  }

  __device__ KITH_INLINE void set(u32 at, Entry<Real> entry) const {
    if (at >= count) return;
    squares[at] = entry.square;
    indices[at] = entry.index;
  }
};

/// A stretch of a list in registers, with `Items` consecutive entries in each lane.
template <class Real, int Items>
class EntryTile {
 public:
  static constexpr u32 kSize = Items * kWidth;

  __device__ KITH_INLINE EntryTile(const EntryList<Real>& list, u32 first) : first_(first + laneIndex() * Items) {
#pragma unroll
    for (int i = 0; i < Items; ++i) entries_[i] = list.get(first_ + i);
  }

  __device__ KITH_INLINE void store(const EntryList<Real>& list) const {
#pragma unroll
    for (int i = 0; i < Items; ++i) list.set(first_ + i, entries_[i]);
  }

  /// Sorts it, given that only the first `count` entries are real.
  __device__ KITH_INLINE void sort(u32 count) {
#pragma unroll
    for (int half = 1; half < Items; half *= 2) {
      orderWithinLanes(2 * half - 1);
#pragma unroll
      for (int stride = half / 2; stride > 0; stride /= 2) orderWithinLanes(stride);
    }
#pragma unroll 1
    for (int half = 1; half < kWidth && half * Items < count; half *= 2) {
      orderAcrossLanes<true>(half);
      finishMerge(half / 2);
    }
  }

  /// The steps of a merge that compare entries `lanes` lanes apart, and closer.
  __device__ KITH_INLINE void finishMerge(int lanes) {
#pragma unroll 1
    for (; lanes > 0; lanes /= 2) orderAcrossLanes<false>(lanes);
#pragma unroll
    for (int stride = Items / 2; stride > 0; stride /= 2) orderWithinLanes(stride);
  }

 private:
  __device__ KITH_INLINE void orderWithinLanes(int flip) {
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const Entry<Real> low = entries_[i];
      const Entry<Real> high = entries_[i ^ flip];
      const bool swaps = i < (i ^ flip) && high < low;
      entries_[i] = swaps ? high : low;
      entries_[i ^ flip] = swaps ? low : high;
    }
  }

  template <bool Mirrored>
  __device__ KITH_INLINE void orderAcrossLanes(int stride) {
    const int flip = Mirrored ? 2 * stride - 1 : stride;
    Entry<Real> others[Items];
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const Entry<Real> offered = entries_[Mirrored ? Items - 1 - i : i];
      others[i] = {LocalIndex{__shfl_xor_sync(kAllLanes, u32{offered.index}, flip)},
                   __shfl_xor_sync(kAllLanes, offered.square, flip)};
    }
    const bool keepsLesser = (laneIndex() & stride) == 0;
#pragma unroll
    for (int i = 0; i < Items; ++i) entries_[i] = (others[i] < entries_[i]) == keepsLesser ? others[i] : entries_[i];
  }

  u32 first_;
  Entry<Real> entries_[Items];
};

/// Steps that stay inside a tile run in registers, and the others in memory.
template <int Items, class Real>
__device__ KITH_INLINE void sortByTiles(const EntryList<Real>& list) {
  using Tile = EntryTile<Real, Items>;
  for (u32 first = 0; first < list.count; first += Tile::kSize) {
    Tile tile(list, first);
    tile.sort(list.count - first);
    tile.store(list);
  }
  for (u32 half = Tile::kSize; half < list.count; half *= 2) {
    for (u32 stride = half; stride >= Tile::kSize; stride /= 2) {
      __syncwarp();
      const u32 flip = stride == half ? 2 * half - 1 : stride;
      for (u32 pair = laneIndex(), low = 0; (low = pair + (pair & -stride)) < list.count; pair += kWidth) {
        const Entry<Real> a = list.get(low);
        const Entry<Real> b = list.get(low ^ flip);
        if (!(b < a)) continue;
        list.set(low, b);
        list.set(low ^ flip, a);
      }
    }
    __syncwarp();
    for (u32 first = 0; first < list.count; first += Tile::kSize) {
      Tile tile(list, first);
      tile.finishMerge(kWidth / 2);
      tile.store(list);
    }
  }
}

template <class Real>
__device__ __noinline__ void sortInWarp(EntryList<Real> list) {
  __syncwarp();
  if (list.count <= 2 * kWidth) {
    sortByTiles<2>(list);
  } else {
    sortByTiles<4>(list);
  }
  __syncwarp();
}

}  // namespace kith::gpu
