#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace kith::io {

/// Unless a system call `succeeded`, throws "cannot write <name>", with the reason that errno gives.
void checkWrite(bool succeeded, const std::string& name);

/// A file that is open for writing. Errors call it `name`.
class Descriptor {
 public:
  /// `flags` and `mode` are as for `open`.
  Descriptor(const std::string& path, std::string name, int flags = 0, mode_t mode = 0);
  Descriptor(Descriptor&& other) noexcept : name_(std::move(other.name_)), number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  /// Several threads may write at once.
  void write(std::int64_t offset, std::span<const std::byte> bytes) const;

  /// Starts some written bytes on their way to the disk, and does not wait for them.
  void startFlush(std::int64_t offset, std::int64_t bytes) const;

  /// Waits until all that this host has written to the file is on the disk.
  void flush() const;

  /// Unlike the destructor, this reports a failure. Network file systems report a full disk only now.
  void close();

 private:
  std::string name_;
  int number_;
};

}  // namespace kith::io
