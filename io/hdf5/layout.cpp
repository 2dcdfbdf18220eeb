#include "io/hdf5/layout.hpp"

#include <fmt/format.h>

#include <climits>

#include "io/hdf5/hdf5.hpp"

namespace kith::io {
namespace {

using hdf5::check;
using hdf5::Handle;

hid_t typeOf(DatasetType type) {
  if (type == DatasetType::uint32) return H5T_NATIVE_UINT32;
  if (type == DatasetType::uint64) return H5T_NATIVE_UINT64;
  return hdf5::nativeType(static_cast<Scalar>(type));
}

/// HDF5 reads '%' in the name of a virtual dataset's source as the start of a pattern.
std::string escaped(const std::string& name) {
  std::string result;
  for (const char letter : name) result.append(letter == '%' ? 2 : 1, letter);
  return result;
}

}  // namespace

struct Hdf5Layout::File {
  static std::vector<hsize_t> extentsOf(std::int64_t rows, const RowFormat& format = {}) {
    std::vector<hsize_t> extents{static_cast<hsize_t>(rows)};
    extents.insert(extents.end(), format.extents.begin(), format.extents.end());
    return extents;
  }

  Handle space(std::int64_t rows, const RowFormat& format = {}) const {
    const std::vector<hsize_t> extents = extentsOf(rows, format);
    return {H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr), failure};
  }

  Handle valueType(const RowFormat& format) const {
    if (const auto* type = std::get_if<DatasetType>(&format.type)) return {H5Tcopy(typeOf(*type)), failure};
    return hdf5::decodeType(std::get<std::string>(format.type));
  }

  /// Leaves out time stamps, so that equal results give identical files.
  Handle creationList(hid_t kind) const {
    Handle list(H5Pcreate(kind), failure);
    check(H5Pset_obj_track_times(list, false), failure);
    return list;
  }

  void createGroups(const std::string& path) const {
    if (path.empty() || path == "/" || hdf5::exists(id, path)) return;
    createParents(path);
    Handle(H5Gcreate2(id, path.c_str(), H5P_DEFAULT, creationList(H5P_GROUP_CREATE), H5P_DEFAULT), failure)
        .close(failure);
  }

  void createParents(const std::string& path) const {
    if (const std::size_t slash = path.rfind('/'); slash != std::string::npos) createGroups(path.substr(0, slash));
  }

  Handle createDataset(const std::string& name, const Shape& shape, hid_t creation) const {
    createParents(name);
    const Handle extent = space(shape.rows, shape.format);
    return {H5Dcreate2(id, name.c_str(), valueType(shape.format), extent, H5P_DEFAULT, creation, H5P_DEFAULT), failure};
  }

  std::string failure;
  Handle id;
};

void startHdf5() {
  H5dont_atexit();
  H5open();
}

std::string hdf5Version() {
  const std::string version = fmt::format("{}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
#ifdef H5_HAVE_PARALLEL
  return version + ", parallel";
#else
  return version + ", serial";
#endif
}

Hdf5Layout::Hdf5Layout(const std::string& path, const std::string& name) : file_(new File{"cannot write " + name, {}}) {
  const hdf5::Lock lock;
  file_->id = hdf5::create(path, file_->creationList(H5P_FILE_CREATE), file_->failure);
}

Hdf5Layout::~Hdf5Layout() = default;

void Hdf5Layout::createGroup(const std::string& name) {
  const hdf5::Lock lock;
  file_->createGroups(name);
}

void Hdf5Layout::setAttribute(const std::string& object, const std::string& name, const Attribute& value) {
  const hdf5::Lock lock;
  const std::string& failure = file_->failure;
  file_->createGroups(object);
  const Handle owner(H5Oopen(file_->id, object.c_str(), H5P_DEFAULT), failure);
  if (H5Aexists(owner, name.c_str()) > 0) check(H5Adelete(owner, name.c_str()), failure);

  const auto write = [&](hid_t type, hid_t space, const void* data) {
    const Handle attribute(H5Acreate2(owner, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT), failure);
    if (data != nullptr) check(H5Awrite(attribute, type, data), failure);
  };
  const Handle scalar(H5Screate(H5S_SCALAR), failure);
  std::visit(
      [&]<class T>(const T& held) {
        if constexpr (std::is_arithmetic_v<T>) {
          write(typeOf(datasetTypeOf<T>()), scalar, &held);
        } else if constexpr (std::is_same_v<T, std::string>) {
          const Handle type(H5Tcopy(H5T_C_S1), failure);
          check(H5Tset_size(type, H5T_VARIABLE), failure);
          check(H5Tset_cset(type, H5T_CSET_UTF8), failure);
          const char* text = held.c_str();
          write(type, scalar, static_cast<const void*>(&text));
        } else {
          write(typeOf(datasetTypeOf<typename T::value_type>()), file_->space(std::ssize(held)), held.data());
        }
      },
      value);
}

void Hdf5Layout::edit(const std::function<void(std::int64_t file)>& change) {
  const hdf5::Lock lock;
  change(file_->id);
}

std::int64_t Hdf5Layout::allocate(const std::string& name, const Shape& shape) {
  const hdf5::Lock lock;
  const Handle creation = file_->creationList(H5P_DATASET_CREATE);
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY), file_->failure);
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER), file_->failure);
  const Handle dataset = file_->createDataset(name, shape, creation);
  return shape.rows == 0 ? 0 : check(static_cast<std::int64_t>(H5Dget_offset(dataset)), file_->failure);
}

void Hdf5Layout::join(const std::string& name, const Shape& shape, std::span<const std::int64_t> starts,
                      const std::vector<std::string>& pieces) {
  const hdf5::Lock lock;
  const std::string& failure = file_->failure;
  const Handle creation = file_->creationList(H5P_DATASET_CREATE);

  // HDF5 silently reads a missing piece as the fill value, so that must be one which no result can have.
  // With all bits set, that is -1 or NaN.
  const Handle type = file_->valueType(shape.format);
  const std::vector<unsigned char> allOnes(H5Tget_size(type), UCHAR_MAX);
  check(H5Pset_fill_value(creation, type, allOnes.data()), failure);

  const Handle target = file_->space(shape.rows, shape.format);
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    const std::int64_t rows = starts[piece + 1] - starts[piece];
    if (rows == 0) continue;
    const std::vector<hsize_t> size = File::extentsOf(rows, shape.format);
    std::vector<hsize_t> corner(size.size());
    corner[0] = starts[piece];
    check(H5Sselect_hyperslab(target, H5S_SELECT_SET, corner.data(), nullptr, size.data(), nullptr), failure);
    check(H5Pset_virtual(creation, target, escaped(pieces[piece]).c_str(), escaped(name).c_str(),
                         file_->space(rows, shape.format)),
          failure);
  }
  file_->createDataset(name, shape, creation).close(failure);
}

void Hdf5Layout::close() { file_->id.close(file_->failure); }

std::string Hdf5Layout::rootText(const std::string& path, const std::string& name) {
  const hdf5::Lock lock;
  try {
    return hdf5::text(hdf5::openForReading(path), "/", name);
  } catch (const Error&) {
    return "";
  }
}

}  // namespace kith::io
