// Makes the arrays that a call returns, in the memory that its caller wants.
#pragma once

#include "domain/input/staging.hpp"
#include "src/device/executor.hpp"

namespace kith::KITH_BACKEND {

/// A result in `memory` that holds a copy of `values`, which are in executor memory.
template <class T>
Array copyResult(const Runtime& runtime, Memory memory, i64 rows, int columns, const T* values) {
  Array result = runtime.holding(memory).allocateArray(rows, columns, scalar_of<T>);
  storeRows(runtime, result, values, 0, rows);
  return result;
}

/// A result in `memory` that holds `make(row, column)`.
template <class T, class Make>
Array tabulateResult(const Runtime& runtime, Memory memory, i64 rows, int columns, Make make) {
  Array result = runtime.holding(memory).allocateArray(rows, columns, scalar_of<T>);
  Buffer<T> staged(runtime.device, memory == runtime.device.memory() ? 0 : result.size());
  T* const out = staged.empty() ? static_cast<T*>(result.data()) : staged.data();
  forEach(runtime.device, rows, [make, out, columns] KITH_DEVICE(i64 row) {
    for (int column = 0; column < columns; ++column) out[row * columns + column] = make(row, column);
  });
  if (!staged.empty()) storeRows(runtime, result, out, 0, rows);
  return result;
}

}  // namespace kith::KITH_BACKEND
