#include "io/snapshot/formats/hdf5_dataset.hpp"

#include <filesystem>

#include "io/snapshot/formats/formats.hpp"
#include "io/snapshot/parsing/binary_columns.hpp"
#include "io/snapshot/parsing/table.hpp"
#include "support/environment.hpp"

namespace kith::io {
namespace {

namespace fs = std::filesystem;
using hdf5::check;
using hdf5::Handle;

constexpr std::int64_t kMaxTransferBytes = std::int64_t{1} << 30U;
constexpr hsize_t kMaxExtent = hsize_t{1} << 52U;

/// An open virtual dataset keeps every source open that it has read, and would run out of descriptors.
constexpr int kMaxOpenSources = 64;

/// Where HDF5 will find a source of the virtual file at `path` or, if it is missing, where it should be.
std::string findSource(const fs::path& path, const fs::path& name) {
  if (name == ".") return path;
  std::error_code ignored;
  if (name.is_absolute() && fs::exists(name, ignored)) return name;
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  const fs::path prefix = environmentText("HDF5_VDS_PREFIX");
  for (const fs::path& folder : {prefix.empty() ? path.parent_path() : prefix, path.parent_path(), fs::path(),
                                 fs::canonical(path, ignored).parent_path()}) {
    if (fs::exists(folder / relative, ignored)) return folder / relative;
  }
  return path.parent_path() / name;
}

template <class Getter>
std::string mappedName(Getter get, hid_t properties, std::size_t index, const std::string& failure) {
  std::string name(check(get(properties, index, nullptr, 0), failure), '\0');
  get(properties, index, name.data(), name.size() + 1);
  for (std::size_t at = name.find("%%"); at != std::string::npos; at = name.find("%%", at + 1)) name.erase(at, 1);
  return name;
}

/// The rows from the first that is selected to the last.
Rows selectedRows(hid_t space, const std::string& failure) {
  std::array<hsize_t, H5S_MAX_RANK> low{};
  std::array<hsize_t, H5S_MAX_RANK> high{};
  check(H5Sget_select_bounds(space, low.data(), high.data()), failure);
  return {static_cast<std::int64_t>(low[0]), static_cast<std::int64_t>(high[0] - low[0] + 1)};
}

/// Whether a type is one that this machine's programs use as it is.
bool isNative(hid_t type) {
  const std::array natives{H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE, H5T_NATIVE_INT32,
                           H5T_NATIVE_UINT32, H5T_NATIVE_INT64,  H5T_NATIVE_UINT64};
  return std::ranges::any_of(natives, [&](hid_t native) { return H5Tequal(type, native) > 0; });
}

/// The file that holds a dataset, which a link may have led to. Nothing unless HDF5 reads it as one ordinary file.
std::optional<File> fileHolding(hid_t dataset, const std::string& path, const std::string& failure) {
  const Handle file(H5Iget_file_id(dataset), failure);
  const Handle access(H5Fget_access_plist(file), failure);
  if (H5Pget_driver(access) != H5FD_SEC2) return std::nullopt;
  void* descriptor = nullptr;
  check(H5Fget_vfd_handle(file, access, &descriptor), failure);
  return File::alongside(path, *static_cast<const int*>(descriptor));
}

class Hdf5Table final : public Piece {
 public:
  Hdf5Table(const std::string& path, const std::string& name, const OpenOptions& options, const Inspection& inspection)
      : path_(path), name_(name) {
    const hdf5::Lock lock;
    const Handle file = hdf5::openForReading(path);
    if (!hdf5::exists(file, name)) refuse(path, "there is no dataset {}", name);
    const Dataset dataset(file, path, name);
    const std::optional<StoredType> stored = dataset.storedType();
    if (!stored) refuse(path, "{} does not hold floats or integers", name);
    table_ = interpretArray(path + ":" + name, dataset.shape(), *stored, options);
    declareTable(*this, dataset.shape()[0], table_);
    header.format = Format::hdf5_dataset;
    if (!inspection.full) return;
    header.unwritten[kDarkMatter] = !dataset.isWhollyWritten();
    sources = dataset.sources();
    if (table_.guessed && sources.empty() && !header.unwritten[kDarkMatter]) checkFirstRows(path, *this, table_);
  }

  void read(int type, Rows rows, std::span<const Target> targets) const override {
    const hdf5::Lock lock;
    const Handle file = hdf5::openForReading(path_);
    Dataset dataset(file, path_, name_);
    for (const Target& target : targets) {
      const std::vector<int>& columns = table_.fields.at(indexOf(target.field, type)).columns;
      const bool wholeRows = table_.fields.size() == 1 && std::ranges::is_sorted(columns);
      dataset.read(rows, target, wholeRows ? std::vector<int>{} : columns);
    }
  }

 private:
  std::string path_;
  std::string name_;
  Table table_;
};

}  // namespace

struct Dataset::Mapping {
  Rows rows;
  std::int64_t values = 0;
  Rows source_rows;  ///< None if all of the source is mapped.
  std::string file;
  std::string dataset;
};

Dataset::Dataset(hid_t file, std::string path, std::string name)
    : file_(file),
      path_(std::move(path)),
      name_(std::move(name)),
      failure_(fmt::format("cannot read {} in {}", name_, path_)) {
  open();
  for (const hsize_t extent : hdf5::shapeOf(id_)) {
    if (extent > kMaxExtent) refuse(path_, "{} promises an impossible {} values along one axis", name_, extent);
    shape_.push_back(static_cast<std::int64_t>(extent));
  }
  const Handle type(H5Dget_type(id_), failure_);
  const auto bytes = static_cast<int>(H5Tget_size(type));
  using enum StoredType::Kind;
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_FLOAT) storedType_ = {real, bytes};
  if (kind == H5T_INTEGER) storedType_ = {H5Tget_sign(type) == H5T_SGN_NONE ? unsigned_integer : signed_integer, bytes};
}

void Dataset::open() {
  id_.close(failure_);
  id_ = Handle(H5Dopen2(file_, name_.c_str(), H5P_DEFAULT), failure_);
}

std::vector<Dataset::Mapping> Dataset::mappings() const {
  const Handle properties(H5Dget_create_plist(id_), failure_);
  std::size_t count = 0;
  if (H5Pget_layout(properties) == H5D_VIRTUAL) check(H5Pget_virtual_count(properties, &count), failure_);
  std::vector<Mapping> all;
  for (std::size_t index = 0; index < count; ++index) {
    const Handle space(H5Pget_virtual_vspace(properties, index), failure_);
    const hssize_t values = H5Sget_select_npoints(space);
    if (values == 0) continue;
    if (values < 0) refuse(path_, "{} is a virtual dataset of unlimited size, whose sources cannot be checked", name_);
    const Handle source(H5Pget_virtual_srcspace(properties, index), failure_);
    all.push_back({selectedRows(space, failure_), values,
                   H5Sget_select_type(source) == H5S_SEL_HYPERSLABS ? selectedRows(source, failure_) : Rows{},
                   mappedName(H5Pget_virtual_filename, properties, index, failure_),
                   mappedName(H5Pget_virtual_dsetname, properties, index, failure_)});
  }
  std::ranges::stable_sort(all, {}, [](const Mapping& mapping) { return mapping.rows.first; });
  return all;
}

bool Dataset::isWhollyWritten() const {
  double values = 1;  // a product of hostile extents would overflow an integer
  for (const std::int64_t extent : shape_) values *= static_cast<double>(extent);
  if (values == 0) return true;

  const Handle properties(H5Dget_create_plist(id_), failure_);
  const H5D_layout_t layout = H5Pget_layout(properties);
  if (layout == H5D_VIRTUAL) {
    for (const Mapping& mapping : mappings()) values -= static_cast<double>(mapping.values);
    return values <= 0;
  }
  if (layout == H5D_CHUNKED) {
    std::vector<hsize_t> chunk(shape_.size());
    check(H5Pget_chunk(properties, static_cast<int>(chunk.size()), chunk.data()), failure_);
    hsize_t stored = 0;
    check(H5Dget_num_chunks(id_, Handle(H5Dget_space(id_), failure_), &stored), failure_);
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) stored /= (shape_[axis] + chunk[axis] - 1) / chunk[axis];
    return stored > 0;
  }
  return H5Dget_storage_size(id_) > 0;
}

std::vector<std::string> Dataset::sources() const {
  std::vector<std::string> files;
  for (const Mapping& mapping : mappings()) {
    if (mapping.file != ".") files.push_back(findSource(path_, mapping.file));
  }
  return files;
}

/// Calls `work` with the mapping's source, once that is known to hold what is mapped. Errors name the source.
template <class Work>
void Dataset::withSource(const Mapping& mapping, Work work) const {
  const std::string path = findSource(path_, mapping.file);
  namingFile(path, [&] {
    const Handle file = hdf5::openForReading(path);
    const Dataset source(file, path, mapping.dataset);
    const auto values = H5Sget_simple_extent_npoints(Handle(H5Dget_space(source.id_), source.failure_));
    const bool fits = mapping.source_rows.count == 0
                          ? values == mapping.values
                          : !source.shape_.empty() && source.shape_[0] >= mapping.source_rows.end();
    if (!fits) refuse(path, "{} does not have the size that the virtual file {} expects", mapping.dataset, path_);
    source.checkFilters();
    work(source);
  });
}

/// Throws unless HDF5 itself can read the mapping's source.
void Dataset::requireReadable(const Mapping& mapping) const {
  withSource(mapping, [](const Dataset&) {});
  if (mapping.file != ".") hdf5::requireDefaultAccess(findSource(path_, mapping.file));
}

void Dataset::checkFilters() const {
  const Handle properties(H5Dget_create_plist(id_), failure_);
  for (int index = 0; index < H5Pget_nfilters(properties); ++index) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(properties, index, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    refuse(path_, "{} is compressed with '{}' (filter {}), which this HDF5 lacks; point HDF5_PLUGIN_PATH at its plugin",
           name_, excerpt(name.data()), filter);
  }
}

/// Reads a virtual dataset that only stacks its sources' rows from the sources themselves, since HDF5 neither says
/// which one it failed to read nor opens them where locks fail. Returns false for any other dataset.
bool Dataset::readFromSources(Rows rows, const Target& target, const std::vector<int>& columns) const {
  const std::int64_t width = shape_.size() == 2 ? shape_[1] : 1;
  std::int64_t next = rows.first;
  for (const Mapping& mapping : mappings()) {
    const Rows part = rows.overlap(mapping.rows);
    if (part.count <= 0) continue;
    if (part.first != next || mapping.values != mapping.rows.count * width) return false;
    withSource(mapping, [&](const Dataset& source) {
      if (source.shape_.size() != shape_.size() || (shape_.size() == 2 && source.shape_[1] != width) ||
          (mapping.source_rows.count != 0 && mapping.source_rows.count != mapping.rows.count) ||
          !source.mappings().empty()) {
        return;
      }
      const std::int64_t first = mapping.source_rows.first + part.first - mapping.rows.first;
      source.transfer({first, part.count}, target.from(part.first - rows.first), columns);
      next = part.end();
    });
  }
  return next == rows.end();
}

void Dataset::read(Rows rows, const Target& target, const std::vector<int>& columns) {
  checkFilters();
  if (readFromSources(rows, target, columns)) return;
  std::int64_t next = rows.first;
  const auto transferUpTo = [&](std::int64_t end) {
    if (next < end) transfer({next, end - next}, target.from(next - rows.first), columns);
    next = std::max(next, end);
  };
  int opened = 0;
  for (const Mapping& mapping : mappings()) {
    if (rows.overlap(mapping.rows).count == 0) continue;
    if (++opened % kMaxOpenSources == 0) {
      transferUpTo(mapping.rows.first);
      open();
    }
    requireReadable(mapping);
  }
  transferUpTo(rows.end());
}

void Dataset::readAs(hid_t type, Rows rows, void* into) const {
  checkFilters();
  if (shape_.empty() || shape_[0] < rows.end()) refuse(path_, "{} has fewer rows than there are particles", name_);
  for (const Mapping& mapping : mappings()) {
    if (rows.overlap(mapping.rows).count > 0) requireReadable(mapping);
  }
  std::vector<hsize_t> start(shape_.size());
  std::vector<hsize_t> count(shape_.begin(), shape_.end());
  start[0] = rows.first;
  count[0] = rows.count;
  const Handle memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr), failure_);
  const Handle stored(H5Dget_space(id_), failure_);
  check(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), failure_);
  check(H5Dread(id_, type, memory, stored, H5P_DEFAULT, into), failure_);
}

/// HDF5 reads on one thread. This reads a dataset that is one run of native numbers on several, and returns false for
/// any other. It also leaves to HDF5 those that do not lie wholly in the file, so that HDF5 says what is wrong.
bool Dataset::readDirectly(Rows rows, Target target, const std::vector<int>& columns) const {
  const Handle properties(H5Dget_create_plist(id_), failure_);
  if (H5Pget_layout(properties) != H5D_CONTIGUOUS || H5Pget_external_count(properties) != 0) return false;
  if (!storedType_ || !isNative(Handle(H5Dget_type(id_), failure_))) return false;
  const StoredType stored = *storedType_;
  if (stored.kind == StoredType::Kind::real && !isReal(target.type)) return false;

  const std::int64_t stride = (shape_.size() == 2 ? shape_[1] : 1) * stored.bytes;
  const haddr_t address = H5Dget_offset(id_);
  const std::optional<File> file = fileHolding(id_, path_, failure_);
  if (!file || H5Dget_storage_size(id_) == 0 || std::cmp_greater(address, file->size())) return false;
  const auto start = static_cast<std::int64_t>(address);
  if (rows.end() > shape_[0] || shape_[0] > (file->size() - start) / stride) return false;

  std::vector<ColumnLayout> layouts;
  layouts.reserve(target.width);
  for (int i = 0; i < target.width; ++i) {
    layouts.push_back({start + std::int64_t{columns.empty() ? i : columns[i]} * stored.bytes, stride, stored});
  }
  readColumns(*file, rows, std::array{ColumnRead{layouts, std::move(target)}});
  return true;
}

void Dataset::transfer(Rows rows, const Target& target, const std::vector<int>& columns) const {
  if (readDirectly(rows, target, columns)) return;
  const std::int64_t most = kMaxTransferBytes / target.width / static_cast<std::int64_t>(sizeOf(target.type));
  for (std::int64_t done = 0; done < rows.count; done += most) {
    transferBlock(rows.overlap({rows.first + done, most}), target.from(done), columns);
  }
}

void Dataset::transferBlock(Rows rows, const Target& target, const std::vector<int>& columns) const {
  // HDF5 would clamp ids of 2^63 and above; they keep their bits instead.
  const bool unsignedIds =
      target.type == Scalar::int64 && storedType_ == StoredType{StoredType::Kind::unsigned_integer, 8};
  const hid_t type = unsignedIds ? H5T_NATIVE_UINT64 : hdf5::nativeType(target.type);

  // HDF5 takes its fast path for chunks only if the spaces in memory and in the file have equally many axes.
  const std::array<hsize_t, 2> extent{static_cast<hsize_t>(rows.count), static_cast<hsize_t>(target.width)};
  const Handle memory(H5Screate_simple(static_cast<int>(shape_.size()), extent.data(), nullptr), failure_);
  const Handle stored(H5Dget_space(id_), failure_);
  const auto select = [&](hid_t space, hsize_t row, hsize_t column) {
    const std::array<hsize_t, 2> start{row, column};
    const std::array<hsize_t, 2> count{extent[0], columns.empty() ? extent[1] : 1};
    check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), failure_);
  };
  for (std::size_t part = 0; part < std::max<std::size_t>(columns.size(), 1); ++part) {
    select(memory, 0, part);
    select(stored, rows.first, columns.empty() ? 0 : columns[part]);
    check(H5Dread(id_, type, memory, stored, H5P_DEFAULT, target.data), failure_);
  }
}

void checkSource(const std::string& path, const std::string& source) {
  std::error_code ignored;
  if (!fs::exists(source, ignored)) refuse(source, "this piece of the virtual file {} is missing", path);
  const hdf5::Lock lock;
  hdf5::openForReading(source);
}

std::unique_ptr<Piece> openHdf5Table(const std::string& path, const std::string& dataset, const OpenOptions& options,
                                     const Inspection& inspection) {
  return namingFile(path, [&] { return std::make_unique<Hdf5Table>(path, dataset, options, inspection); });
}

}  // namespace kith::io
