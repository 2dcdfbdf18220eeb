// Results as a table of text.
#pragma once

#include <string>
#include <vector>

#include "io/output/staged_file.hpp"
#include "kith/arrays.hpp"

namespace kith::io {

struct TextColumn {
  std::string name;
  Array values;        ///< In host memory.
  bool scalar = true;  ///< If not, the header has "name_0", "name_1" and so on.
};

/// The fewest and the most bytes that a value takes in a table, with its separator.
inline constexpr double kLeastTextBytes = 2;
double mostTextBytes(Scalar type);

/// A line of names, and then a line for each row, with numbers that read back exactly. The suffix of the path chooses
/// commas, tabs or spaces: see `namesTextTable`. Every call is collective, and nothing is at the path until `commit`.
class TextTable {
 public:
  TextTable(comm::Communicator& world, const std::string& path, const std::vector<std::string>& inputs, Sync sync);

  /// Adds the rows of rank 0, then those of rank 1, and so on. Every call has the same columns.
  void append(const std::vector<TextColumn>& columns);

  void commit() { file_.commit(); }
  double freeBytes() const { return file_.freeBytes(); }

 private:
  std::string header(const std::vector<TextColumn>& columns) const;

  StagedFile file_;
  int threads_;
  char separator_;
  bool owesHeader_;
};

}  // namespace kith::io
