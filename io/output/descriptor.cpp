#include "io/output/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "support/require.hpp"

namespace kith::io {

void checkWrite(bool succeeded, const std::string& name) {
  if (!succeeded) fail(ErrorCode::io, "cannot write {}: {}", name, std::generic_category().message(errno));
}

Descriptor::Descriptor(const std::string& path, std::string name, int flags, mode_t mode)
    : name_(std::move(name)), number_(::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, mode)) {
  checkWrite(number_ >= 0, name_);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

void Descriptor::write(std::int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = ::pwrite(number_, bytes.data(), bytes.size(), offset);
    if (done < 0 && errno == EINTR) continue;
    checkWrite(done > 0, name_);
    offset += done;
    bytes = bytes.subspan(done);
  }
}

void Descriptor::startFlush(std::int64_t offset, std::int64_t bytes) const {
  ::sync_file_range(number_, offset, bytes, SYNC_FILE_RANGE_WRITE);  // only a hint, since `flush` reports any failure
}

void Descriptor::flush() const { checkWrite(::fsync(number_) == 0 || errno == EINVAL, name_); }

void Descriptor::close() { checkWrite(::close(std::exchange(number_, -1)) == 0, name_); }

}  // namespace kith::io
