// The HDF5 file that a run's results go to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "comm/communicator.hpp"
#include "io/output/staged_file.hpp"
#include "kith/arrays.hpp"

namespace kith::io {

/// The root attribute `format_version`. It rises when a layout changes in a way that its readers would notice.
inline constexpr std::int64_t kFormatVersion = 2;

/// How values lie in memory and in the file. The first four are those of `Scalar`.
enum class DatasetType { float32, float64, int32, int64, uint32, uint64 };

constexpr DatasetType datasetTypeOf(Scalar type) { return static_cast<DatasetType>(type); }

template <class T>
constexpr DatasetType datasetTypeOf() {
  if (std::is_unsigned_v<T>) return sizeof(T) == 4 ? DatasetType::uint32 : DatasetType::uint64;
  return datasetTypeOf(scalar_of<T>);
}

/// Numbers and text are stored as true scalars, and vectors as arrays.
using Attribute = std::variant<std::int32_t, std::int64_t, double, std::string, std::vector<std::int64_t>,
                               std::vector<std::uint32_t>, std::vector<double>>;

/// Pass this as `columns` for a dataset of one dimension. Passing 1 makes it N x 1.
inline constexpr std::int64_t kFlat = 0;

/// How each row of a dataset is stored.
struct RowFormat {
  static RowFormat of(DatasetType type, std::int64_t columns);

  friend bool operator==(const RowFormat&, const RowFormat&) = default;

  std::variant<DatasetType, std::string> type;  ///< The text stands for any type of fixed size, as H5Tencode gives it.
  std::vector<std::int64_t> extents;            ///< Of the axes after the first.
  std::int64_t bytes = 0;
};

struct OutputOptions {
  std::vector<std::string> inputs;  ///< Files that the output may not replace.
  bool shards = false;              ///< Each rank writes its own piece, and the file is a virtual view of them.
  Contents contents = Contents::results;
  Sync sync = Sync::toDisk;
};

/// Call this first, before `MPI_Init`. HDF5 1.10 crashes when it shuts down after a file has failed to
/// close, as on a full disk; this starts it in such a way that it never shuts down.
void startHdf5();

/// "1.10.8, parallel", or "" in a build without HDF5.
std::string hdf5Version();

/// One HDF5 file that all ranks write, as a `StagedFile`: nothing is at `path` until `commit`.
///
/// Every call is collective, with the same names and attributes on each rank, and throws on all ranks if any fails.
/// Names are paths such as "/Group/GroupLen"; the groups on the way are made as needed. A dataset holds the rows of
/// rank 0, then those of rank 1, and so on. A rank may have none. Values are in host memory.
class OutputFile {
 public:
  /// A handle to a dataset, for `append`.
  enum class Dataset : std::size_t {};

  /// Throws if `path` cannot be written or holds another program's data, so make the file before the
  /// work starts. Records the format's version and Kith's as attributes of "/".
  OutputFile(comm::Communicator& world, const std::string& path, const OutputOptions& options = {});
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  double freeBytes() const;  ///< The space left on the file's disk.

  void createGroup(const std::string& name);

  /// Sets an attribute of a dataset, or of a group, which is made if it is not there.
  void setAttribute(const std::string& object, const std::string& name, const Attribute& value);
  void setAttributes(const std::string& object, const std::map<std::string, Attribute>& values);

  /// Calls `change` on one rank, under an `hdf5::Lock`, with HDF5's identifier of the open file.
  void edit(const std::function<void(std::int64_t file)>& change);

  /// Records a setting of the run, as an attribute of "/Parameters".
  void setParameter(const std::string& name, const Attribute& value) { setAttribute("/Parameters", name, value); }

  /// Makes a dataset to which this rank will append `rows` rows. Throws if the disk has no room for it.
  Dataset createDataset(const std::string& name, DatasetType type, std::int64_t rows, std::int64_t columns = kFlat);
  Dataset createDataset(const std::string& name, const RowFormat& format, std::int64_t rows);

  /// Adds `rows` packed rows to those that this rank has given.
  void append(Dataset dataset, const void* values, std::int64_t rows);

  /// As `append`, but the rows are written while the caller goes on, so they must not change. A failure may show only
  /// in a later call.
  void startAppending(Dataset dataset, const Array& rows);

  /// Waits for the rows that are being written, and lets go of their memory.
  void awaitWrites();

  /// Writes a whole dataset at once.
  template <class T>
  void write(const std::string& name, std::span<const T> values, std::int64_t columns = kFlat) {
    const std::int64_t rows = std::ssize(values) / (columns == kFlat ? 1 : columns);
    append(createDataset(name, datasetTypeOf<T>(), rows, columns), values.data(), rows);
  }

  /// The same for values of which every rank has a copy.
  template <class T>
  void writeOnce(const std::string& name, std::span<const T> values, std::int64_t columns = kFlat) {
    write(name, values.first(isFirstRank() ? values.size() : 0), columns);
  }

  /// Writes a whole dataset at once. It has one dimension if the array has one column.
  void write(const std::string& name, const Array& array) {
    const std::int64_t columns = array.columns() == 1 ? kFlat : array.columns();
    append(createDataset(name, datasetTypeOf(array.type()), array.rows(), columns), array.data(), array.rows());
  }

  /// Moves the finished file to its path. Throws if a dataset lacks rows.
  void commit();

  /// As `StagedFile::isPublished`.
  bool isPublished() const noexcept;

 private:
  bool isFirstRank() const;

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kith::io
