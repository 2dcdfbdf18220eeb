// Reading an HDF5 file by the names of its objects, for code that is also built without HDF5.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/output/output_file.hpp"
#include "io/snapshot/piece.hpp"

namespace kith::io {

/// The attributes of one object that hold numbers or text.
struct AttributeMap : std::map<std::string, Attribute> {
  /// Each is empty if the attribute is missing or holds something else.
  std::vector<double> numbers(const std::string& name) const;
  std::optional<double> number(const std::string& name) const;
  std::string text(const std::string& name) const;
};

/// A dataset that holds a number, or a row of them, for each of some things.
struct DatasetInfo {
  std::string name;  ///< Within its group.
  std::int64_t rows = 0;
  int width = 1;
  bool flat = true;  ///< It has one axis.
  StoredType stored;
};

/// Whether `path` is a regular file with the signature of HDF5.
bool isHdf5File(const std::string& path);

/// Not collective. Names are paths such as "/Group/GroupLen", and errors name the file.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// These give nothing for an object that is not there.
  std::vector<std::string> members(const std::string& group) const;
  AttributeMap attributes(const std::string& object) const;
  std::optional<DatasetInfo> dataset(const std::string& name) const;
  std::vector<DatasetInfo> datasets(const std::string& group) const;

  /// The other files that a virtual dataset reads from.
  std::vector<std::string> sources(const std::string& name) const;

  /// What the attributes of a Gadget-style file say of its run.
  Simulation simulation() const;

  /// Throws unless the dataset has these rows, of the target's width.
  void read(const std::string& name, Rows rows, const Target& target) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kith::io
