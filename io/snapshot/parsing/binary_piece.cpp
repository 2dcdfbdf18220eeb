#include "io/snapshot/parsing/binary_piece.hpp"

namespace kith::io {

void BinaryPiece::addField(const std::string& name, int type, ColumnLayout first, int width) {
  fields.push_back({name, type, width, scalarFor(name, first.stored), header.counts[type]});
  std::vector<ColumnLayout>& layouts = layouts_.emplace_back(width, first);
  for (int column = 0; column < width; ++column) layouts[column].offset += std::int64_t{column} * first.stored.bytes;
}

void BinaryPiece::setTable(std::int64_t rows, const Table& table, const std::vector<ColumnLayout>& columns) {
  declareTable(*this, rows, table);
  for (const TableField& field : table.fields) {
    std::vector<ColumnLayout>& layouts = layouts_.emplace_back();
    for (const int column : field.columns) layouts.push_back(columns[column]);
  }
}

void BinaryPiece::read(int type, Rows rows, std::span<const Target> targets) const {
  std::vector<ColumnRead> reads;
  for (const Target& target : targets) reads.push_back({layouts_.at(indexOf(target.field, type)), target});
  readColumns(file_, rows, reads);
}

}  // namespace kith::io
