// What the columns of a table mean, for every format that is one.
#pragma once

#include <string>
#include <vector>

#include "io/snapshot/piece.hpp"

namespace kith::io {

struct Column {
  std::string name;  ///< "" if it has none.
  StoredType stored;
  bool numeric = true;
  bool whole = false;  ///< Holds integers, although they are stored as reals.
};

struct TableField {
  std::string name;
  std::vector<int> columns;
  Scalar scalar = Scalar::float64;
};

struct Table {
  std::vector<TableField> fields;  ///< The positions come first.
  std::vector<std::string> notices;
  bool guessed = false;        ///< Neither the user nor the names settled which columns are the coordinates.
  bool spare_columns = false;  ///< Other columns could have been coordinates.
};

/// Finds the positions and the other fields. Where neither `options` nor names say which the coordinates are, they are
/// the first `unnamedDimensions` numeric columns.
Table interpretColumns(const std::string& path, const std::vector<Column>& columns, const OpenOptions& options,
                       int unnamedDimensions = 3);

/// The same for an array, whose columns are all coordinates unless `options` picks some.
Table interpretArray(const std::string& path, const std::vector<std::int64_t>& shape, StoredType stored,
                     const OpenOptions& options);

/// Gives a piece the count, the notices and the fields of a table, in the table's order.
void declareTable(Piece& piece, std::int64_t rows, const Table& table);

/// Reads the first positions, so that a file which is no table fails on opening. If a guessed coordinate looks like an
/// index, the piece gets a notice, or is refused if another column could take its place.
void checkFirstRows(const std::string& path, Piece& piece, const Table& table);

}  // namespace kith::io
