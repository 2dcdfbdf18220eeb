// Numbers that lie at fixed strides in a file, as they do in every binary format and in a plain HDF5 dataset.
#pragma once

#include <span>
#include <vector>

#include "io/snapshot/piece.hpp"

namespace kith::io {

/// Where one column of numbers is in a file: the value of row `i` lies at byte `offset + i * stride`.
struct ColumnLayout {
  std::int64_t offset = 0;
  std::int64_t stride = 0;
  StoredType stored;
};

/// Whether `readColumns` can read such numbers.
bool isReadable(StoredType stored);

/// A target, and where each of its columns is.
struct ColumnRead {
  std::span<const ColumnLayout> layouts;
  Target target;
};

/// Reads the same rows for each target, on several threads. Real numbers cannot be read as integers.
void readColumns(const File& file, Rows rows, std::span<const ColumnRead> reads);

}  // namespace kith::io
