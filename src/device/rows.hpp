// Converting rows of values while moving them, at the speed of memory.
#pragma once

#include <type_traits>

#include "src/device/executor.hpp"

namespace kith::KITH_BACKEND {

/// A row to be written.
struct Row {
  u8* start;
  bool narrow;  ///< Holds 64-bit integers in 32 bits.

  template <class T>
  KITH_DEVICE void set(i64 column, T value) const {
    if (std::is_same_v<T, i64> && narrow) {
      reinterpret_cast<int*>(start)[column] = static_cast<int>(value);
    } else {
      reinterpret_cast<T*>(start)[column] = value;
    }
  }
};

/// Rows to be written, end to end.
struct PackedRows {
  u8* start;
  i64 rowBytes;
  bool narrow;

  KITH_HOST_DEVICE Row operator[](i64 row) const { return {start + row * rowBytes, narrow}; }
};

/// Rows to be read, of which each starts `stride` values after the last.
template <class T>
struct StridedRows {
  const T* start;
  i64 count;
  i64 columns;
  i64 stride = columns;
};

#ifdef __CUDACC__

/// Writes `convert` of each value of row i to the `Row` that `target(i)` gives.
template <class T, class Target, class Convert>
void convertRows(Device& device, StridedRows<T> from, Target target, Convert convert) {
  constexpr int kRows = 4;  // for each thread, since one load apiece leaves half of the bandwidth idle
  forEach(device, divideUp(from.count, kRows) * from.columns, [=] __device__(i64 i) {
    const i64 first = i / from.columns * kRows;
    const i64 column = i % from.columns;
    T values[kRows];
    Row rows[kRows];
    for (int j = 0; j < kRows; ++j) values[j] = from.start[lesser(first + j, from.count - 1) * from.stride + column];
    for (int j = 0; j < kRows; ++j) rows[j] = target(lesser(first + j, from.count - 1));
    decltype(convert(values[0])) converted[kRows];
    for (int j = 0; j < kRows; ++j) converted[j] = convert(values[j]);
    for (int j = 0; j < kRows && first + j < from.count; ++j) rows[j].set(column, converted[j]);
  });
}

/// So many threads share a row, in order to read it in whole sectors. They are `kRowLanes` consecutive items of a loop.
inline constexpr int kRowLanes = 8;

/// Waits for the other lanes of a row, and makes their writes visible.
__device__ KITH_INLINE void syncRowLanes() {
  __syncwarp(lowBits(kRowLanes) << threadIdx.x % 32 / kRowLanes * kRowLanes);
}

#else

inline constexpr i64 kRowsAhead = 16;

/// Prefetches the start of a row for writing. The processor's own prefetcher takes care of the rest.
KITH_INLINE void prefetchRow(const void* row, i64 bytes) {
  for (i64 at = 0; at < lesser<i64>(bytes, 256); at += 64) __builtin_prefetch(static_cast<const u8*>(row) + at, 1);
}

template <class T, class Target, class Convert>
void convertRows(Device& device, StridedRows<T> from, Target target, Convert convert) {
  forEach(device, from.count, [=](i64 i) {
    prefetchRow(target(lesser(i + kRowsAhead, from.count - 1)).start, from.columns * sizeof(convert(T{})));
    const Row row = target(i);
    for (i64 column = 0; column < from.columns; ++column)
      row.set(column, convert(from.start[i * from.stride + column]));
  });
}

inline constexpr int kRowLanes = 1;
inline void syncRowLanes() {}

#endif

/// Calls `body(row, column)` for each column below `length(row)`.
template <class Length, class Body>
void forEachInRows(Device& device, i64 rows, Length length, Body body) {
  forEach(device, rows * kRowLanes, [=] KITH_DEVICE(i64 i) {
    const i64 end = length(i / kRowLanes);
    for (i64 column = i % kRowLanes; column < end; column += kRowLanes) body(i / kRowLanes, column);
  });
}

}  // namespace kith::KITH_BACKEND
