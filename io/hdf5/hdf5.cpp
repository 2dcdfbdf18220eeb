#include "io/hdf5/hdf5.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "support/require.hpp"

namespace kith::io::hdf5 {
namespace {

constexpr std::size_t kMaxAttributeValues = std::size_t{1} << 16U;

std::recursive_mutex& libraryMutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

/// Makes `fork` and `exit` wait for a thread that is inside HDF5. Call this once HDF5 has started, so that it comes
/// before the library's own clean-up at exit.
bool guardForkAndExit() {
  const auto lock = [] { libraryMutex().lock(); };
  // In the child, the forking thread has a new id, and so cannot unlock.
  pthread_atfork(lock, [] { libraryMutex().unlock(); }, [] { new (&libraryMutex()) std::recursive_mutex; });
  return std::atexit(lock) == 0;
}

std::string runningVersion() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  return fmt::format("{}.{}.{}", major, minor, release);
}

/// Takes the messages off HDF5's error stack, the innermost first.
std::vector<std::string> takeMessages() {
  std::vector<std::string> messages;
  const auto keep = [](unsigned, const H5E_error2_t* error, void* kept) -> herr_t {
    if (error->desc != nullptr) static_cast<std::vector<std::string>*>(kept)->emplace_back(error->desc);
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep, &messages);
  H5Eclear2(H5E_DEFAULT);
  return messages;
}

/// Why the last call failed, in one line. The innermost message names the cause.
std::string reasonForFailure() {
  const std::vector<std::string> messages = takeMessages();
  if (messages.empty()) return "HDF5 gave no reason";
  std::string reason = messages.front();
  std::ranges::replace(reason, '\n', ' ');
  const auto says = [&](std::string_view words) { return reason.find(words) != std::string::npos; };

  constexpr std::string_view kSystemMessage = "error message = '";
  if (says(kSystemMessage)) {
    const std::size_t start = reason.find(kSystemMessage) + kSystemMessage.size();
    std::string system = reason.substr(start, reason.find('\'', start) - start);
    if (!reason.starts_with("unable to lock") && !reason.starts_with("file locking")) return system;
    return says(fmt::format("errno = {},", EWOULDBLOCK))
               ? "another program has it open for writing"
               : fmt::format("cannot lock the file ({}); set HDF5_USE_FILE_LOCKING=FALSE", system);
  }
  if (reason.starts_with("truncated file")) return "the file is cut off (truncated)";
  for (const std::string& message : messages) {
    if (message.starts_with("required filter")) return message + "; point HDF5_PLUGIN_PATH at the filter's plugin";
  }
  // Every supported library knows all versions of an object header, so a bad one means damage, such as zeroed bytes.
  if (says("object header version") || says("signature") || says("checksum")) {
    return fmt::format("the file is damaged ({})", reason);
  }
  if (says("version") && !says("conversion")) {
    return fmt::format(
        "{}; this HDF5 library, {}, is too old for the file, unless that is damaged. Build Kith with a newer HDF5",
        reason, runningVersion());
  }
  return reason;
}

/// Whether the file system cannot lock this file at all. Lustre, NFS and Cray's DVS each refuse with their own errno.
bool lacksLocks(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  const bool lacks = ::flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno != EWOULDBLOCK;
  ::close(descriptor);
  return lacks;
}

/// Calls `open` with an access list that takes no file locks.
template <class Open>
Handle withoutFileLocks(Open open, std::string_view failure) {
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), failure);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERS_RELEASE >= 7)
  H5Pset_file_locking(access, false, true);
  return {open(access), failure};
#else
  // Older libraries have only this variable, which they read each time.
  constexpr const char* kSwitch = "HDF5_USE_FILE_LOCKING";
  const bool unset = std::getenv(kSwitch) == nullptr;
  if (unset) ::setenv(kSwitch, "FALSE", 0);
  const hid_t file = open(access);
  if (unset) ::unsetenv(kSwitch);
  return {file, failure};
#endif
}

/// Adds the name of a link or an attribute to a vector of strings, as HDF5 goes through them.
template <class Info>
herr_t collectName(hid_t, const char* name, const Info*, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

struct Attribute {
  Attribute(hid_t location, const std::string& object, const std::string& name)
      : failure(fmt::format("cannot read the attribute {}/{}", object, name)),
        id(H5Aopen_by_name(location, object.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT), failure),
        type(H5Aget_type(id), failure),
        count(check(H5Sget_simple_extent_npoints(Handle(H5Aget_space(id), failure)), failure)) {}

  std::string failure;
  Handle id;
  Handle type;
  std::size_t count;
};

}  // namespace

Lock::Lock() : lock_(libraryMutex()) {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printerData_);
  [[maybe_unused]] static const bool guarded = guardForkAndExit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Lock::~Lock() { H5Eset_auto2(H5E_DEFAULT, printer_, printerData_); }

void raise(std::string_view failure) { fail(ErrorCode::io, "{}: {}", failure, reasonForFailure()); }

Handle::~Handle() {
  if (!valid()) return;
  const Lock lock;
  H5Idec_ref(id_);
}

void Handle::close(std::string_view failure) {
  const Lock lock;
  if (valid()) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), failure);
}

hid_t nativeType(Scalar type) {
  if (type == Scalar::float32) return H5T_NATIVE_FLOAT;
  if (type == Scalar::float64) return H5T_NATIVE_DOUBLE;
  return type == Scalar::int32 ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64;
}

std::string encodeType(hid_t type) {
  constexpr std::string_view kFailure = "cannot encode a type";
  std::size_t size = 0;
  check(H5Tencode(type, nullptr, &size), kFailure);
  std::string bytes(size, '\0');
  check(H5Tencode(type, bytes.data(), &size), kFailure);
  return bytes;
}

Handle decodeType(const std::string& bytes) {
#if defined(H5Tdecode_vers) && H5Tdecode_vers > 1
  return {H5Tdecode(bytes.data(), bytes.size()), "cannot decode a type"};
#else
  return {H5Tdecode(bytes.data()), "cannot decode a type"};
#endif
}

Handle openForReading(const std::string& path) {
  const std::string failure = "cannot open " + path;
  const auto open = [&](hid_t access) { return H5Fopen(path.c_str(), H5F_ACC_RDONLY, access); };
  // Where locks work, they keep Kith from reading a file that a simulation is still writing.
  if (const hid_t file = open(H5P_DEFAULT); file >= 0 || !lacksLocks(path)) return {file, failure};
  return withoutFileLocks(open, failure);
}

void requireDefaultAccess(const std::string& path) {
  Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), "cannot open " + path).close("cannot close " + path);
}

Handle create(const std::string& path, hid_t creation, std::string_view failure) {
  return withoutFileLocks([&](hid_t access) { return H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access); },
                          failure);
}

bool exists(hid_t location, const std::string& path) {
  // HDF5 fails alike for a missing parent and for a damaged one, so each step of the path is asked for in turn.
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string step = path.substr(0, end);
    if (step.ends_with('/') || step == "." || step.ends_with("/.")) continue;
    if (step.empty() || check(H5Lexists(location, step.c_str(), H5P_DEFAULT), "cannot look for " + step) == 0)
      return false;
  }
  return H5Oexists_by_name(location, path.c_str(), H5P_DEFAULT) > 0;
}

bool isKind(hid_t location, const std::string& path, H5I_type_t kind) {
  return exists(location, path) && H5Iget_type(Handle(H5Oopen(location, path.c_str(), H5P_DEFAULT), path)) == kind;
}

std::vector<std::string> members(hid_t group) {
  std::vector<std::string> names;
  check(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collectName<H5L_info_t>, &names),
        "cannot list an HDF5 group");
  return names;
}

std::vector<hsize_t> shapeOf(hid_t dataset) {
  constexpr std::string_view kFailure = "cannot read the shape of a dataset";
  const Handle space(H5Dget_space(dataset), kFailure);
  std::vector<hsize_t> shape(check(H5Sget_simple_extent_ndims(space), kFailure));
  check(H5Sget_simple_extent_dims(space, shape.data(), nullptr), kFailure);
  return shape;
}

std::vector<std::string> attributeNames(hid_t object, std::string_view failure) {
  std::vector<std::string> names;
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collectName<H5A_info_t>, &names), failure);
  return names;
}

bool hasAttribute(hid_t location, const std::string& object, const std::string& name) {
  return exists(location, object) && check(H5Aexists_by_name(location, object.c_str(), name.c_str(), H5P_DEFAULT),
                                           "cannot read the attributes of " + object) > 0;
}

std::vector<double> numbers(hid_t location, const std::string& object, const std::string& name) {
  if (!hasAttribute(location, object, name)) return {};
  const Attribute attribute(location, object, name);
  const H5T_class_t kind = H5Tget_class(attribute.type);
  if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM) return {};
  if (attribute.count == 0 || attribute.count > kMaxAttributeValues) return {};
  std::vector<double> values(attribute.count);
  check(H5Aread(attribute.id, H5T_NATIVE_DOUBLE, values.data()), attribute.failure);
  return values;
}

std::string text(hid_t location, const std::string& object, const std::string& name) {
  if (!hasAttribute(location, object, name)) return {};
  const Attribute attribute(location, object, name);
  if (H5Tget_class(attribute.type) != H5T_STRING || attribute.count != 1) return {};
  if (H5Tis_variable_str(attribute.type) > 0) {
    char* characters = nullptr;
    check(H5Aread(attribute.id, attribute.type, static_cast<void*>(&characters)), attribute.failure);
    std::string value = characters != nullptr ? characters : "";
    H5free_memory(characters);
    return value;
  }
  if (H5Tget_size(attribute.type) > kMaxAttributeValues) return {};
  std::string value(H5Tget_size(attribute.type), '\0');
  check(H5Aread(attribute.id, attribute.type, value.data()), attribute.failure);
  return value.substr(0, value.find('\0'));
}

}  // namespace kith::io::hdf5
