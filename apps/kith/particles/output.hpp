#pragma once

#include <memory>
#include <string_view>

#include "io/output/output_file.hpp"
#include "io/output/text_table.hpp"
#include "session/session.hpp"

namespace kith::cli {

/// Where the results of a search go: an HDF5 file, a table of text or, without -o, nowhere.
struct Output {
  explicit operator bool() const { return file || table; }

  /// Records the notices on the input, moves the output to its path, and tells the user. Collective.
  void commit(Session& session, std::string_view linePrefix = "") const;

  std::unique_ptr<io::OutputFile> file;
  std::unique_ptr<io::TextTable> table;
};

}  // namespace kith::cli
