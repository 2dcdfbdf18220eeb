#pragma once

#include <vector>

#include "io/snapshot/parsing/binary_columns.hpp"
#include "io/snapshot/parsing/table.hpp"
#include "io/snapshot/piece.hpp"

namespace kith::io {

/// A file whose columns each have a fixed stride, as in every binary format but HDF5.
class BinaryPiece final : public Piece {
 public:
  explicit BinaryPiece(File file) : file_(std::move(file)) {}

  const File& file() const { return file_; }

  /// Declares a field of `width` adjacent numbers, from `first` on. The type's count must already be set.
  void addField(const std::string& name, int type, ColumnLayout first, int width);

  /// Declares the file to be a table of bare points, with a layout for each column.
  void setTable(std::int64_t rows, const Table& table, const std::vector<ColumnLayout>& columns);

  void read(int type, Rows rows, std::span<const Target> targets) const override;

 private:
  File file_;
  std::vector<std::vector<ColumnLayout>> layouts_;  ///< For each of `fields`.
};

}  // namespace kith::io
