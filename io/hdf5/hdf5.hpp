// The HDF5 C library with ownership, exceptions and a lock. Include it only where KITH_HAS_HDF5 is set.
#pragma once

#include <hdf5.h>

#include <concepts>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kith/arrays.hpp"

namespace kith::io::hdf5 {

/// Hold one around every use of HDF5, which is not thread-safe. It also keeps HDF5 from printing errors, and puts the
/// host program's setting back afterwards. Locks may nest.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printerData_ = nullptr;
};

/// Throws an `io` error, "<failure>: <HDF5's reason>".
[[noreturn]] void raise(std::string_view failure);

/// Returns what an HDF5 call returned, or throws if it failed. `failure` reads like "cannot write out.hdf5".
template <std::signed_integral Status>
Status check(Status status, std::string_view failure) {
  if (status < 0) raise(failure);
  return status;
}

/// Owns an identifier of any kind: `const Handle space(H5Dget_space(dataset), failure)`.
class Handle {
 public:
  Handle() = default;
  Handle(hid_t id, std::string_view failure) : id_(check(id, failure)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Handle();

  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor): goes straight into HDF5's calls

  bool valid() const { return id_ >= 0; }

  /// Closes now and, unlike the destructor, reports a failure. Closing is when a full disk may first show.
  void close(std::string_view failure);

 private:
  hid_t id_ = H5I_INVALID_HID;
};

hid_t nativeType(Scalar type);

/// A type as bytes that outlive its file, and back.
std::string encodeType(hid_t type);
Handle decodeType(const std::string& bytes);

/// Opens a file read-only, on this rank alone. It is locked against writers if the file system has locks.
Handle openForReading(const std::string& path);

/// Throws unless HDF5 can open the file with its default settings, as it does the sources of a virtual dataset.
void requireDefaultAccess(const std::string& path);

/// Creates a file and takes no lock, so no one else may know its name.
Handle create(const std::string& path, hid_t creation, std::string_view failure);

/// Whether `path` leads from `location` to an object. Throws if the file is too damaged to tell.
bool exists(hid_t location, const std::string& path);

/// Whether `path` leads to an object of this kind, such as H5I_DATASET.
bool isKind(hid_t location, const std::string& path, H5I_type_t kind);

/// The names of a group's members.
std::vector<std::string> members(hid_t group);

std::vector<hsize_t> shapeOf(hid_t dataset);

std::vector<std::string> attributeNames(hid_t object, std::string_view failure);

bool hasAttribute(hid_t location, const std::string& object, const std::string& name);

/// An attribute of `object`, scalar or array. Empty if either is missing or it holds something else.
std::vector<double> numbers(hid_t location, const std::string& object, const std::string& name);
std::string text(hid_t location, const std::string& object, const std::string& name);

}  // namespace kith::io::hdf5
