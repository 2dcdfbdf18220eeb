#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/output/output_file.hpp"

namespace kith::io {

/// Writes the structure of an HDF5 file, which is everything but the values of its datasets, from one process.
///
/// Each dataset is one run of bytes at a known offset, so any number of ranks can fill it with plain writes. That works
/// with serial and parallel HDF5 alike, and a write that fails on one rank cannot strand the others inside HDF5.
class Hdf5Layout {
 public:
  struct Shape {
    RowFormat format;
    std::int64_t rows = 0;
  };

  /// Creates the file at `path`. Error messages call it `name`.
  Hdf5Layout(const std::string& path, const std::string& name);
  ~Hdf5Layout();
  Hdf5Layout(const Hdf5Layout&) = delete;
  Hdf5Layout& operator=(const Hdf5Layout&) = delete;

  void createGroup(const std::string& name);
  void setAttribute(const std::string& object, const std::string& name, const Attribute& value);
  void edit(const std::function<void(std::int64_t file)>& change);

  /// Returns the offset in the file at which the values belong.
  std::int64_t allocate(const std::string& name, const Shape& shape);

  /// Makes a virtual dataset whose rows `starts[i]` to `starts[i + 1]` are the dataset `name` of `pieces[i]`.
  void join(const std::string& name, const Shape& shape, std::span<const std::int64_t> starts,
            const std::vector<std::string>& pieces);

  void close();

  /// A text attribute of the root of a finished file, or "" if it has none or is not HDF5.
  static std::string rootText(const std::string& path, const std::string& name);

 private:
  struct File;
  std::unique_ptr<File> file_;
};

}  // namespace kith::io
