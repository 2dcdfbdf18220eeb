#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"
#include "io/snapshot/piece.hpp"

namespace kith::io {

/// An HDF5 dataset, read by rows. HDF5 makes up values for storage that was never written, and for virtual sources
/// that it cannot open; this class finds both. Hold an `hdf5::Lock` while using one.
class Dataset {
 public:
  /// `file` is the open file at `path`.
  Dataset(hid_t file, std::string path, std::string name);

  const std::vector<std::int64_t>& shape() const { return shape_; }

  /// Empty if the dataset does not hold plain numbers.
  const std::optional<StoredType>& storedType() const { return storedType_; }

  bool isWhollyWritten() const;

  /// The other files that a virtual dataset reads from.
  std::vector<std::string> sources() const;

  /// Fills the target with whole rows or, if `columns` are given, with those.
  void read(Rows rows, const Target& target, const std::vector<int>& columns = {});

  /// Reads whole rows of any shape, as values of HDF5's `type`.
  void readAs(hid_t type, Rows rows, void* into) const;

 private:
  struct Mapping;

  void open();
  std::vector<Mapping> mappings() const;
  template <class Work>
  void withSource(const Mapping& mapping, Work work) const;
  void requireReadable(const Mapping& mapping) const;
  void checkFilters() const;
  bool readFromSources(Rows rows, const Target& target, const std::vector<int>& columns) const;
  bool readDirectly(Rows rows, Target target, const std::vector<int>& columns) const;
  void transferBlock(Rows rows, const Target& target, const std::vector<int>& columns) const;
  void transfer(Rows rows, const Target& target, const std::vector<int>& columns) const;

  hid_t file_;
  std::string path_;
  std::string name_;
  std::string failure_;
  hdf5::Handle id_;
  std::vector<std::int64_t> shape_;
  std::optional<StoredType> storedType_;
};

}  // namespace kith::io
