#include "io/snapshot/parsing/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace kith::io {
namespace {

[[noreturn]] void failWithErrno(const char* action, const std::string& path) {
  fail(ErrorCode::io, "cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

int openReadOnly(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);  // a pipe must not make us wait
  if (descriptor < 0) failWithErrno("open", path);
  return descriptor;
}

}  // namespace

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLength = 60;
  std::string shown;
  for (const char letter : text.substr(0, kLength)) {
    const auto code = static_cast<unsigned char>(letter);
    shown += code >= ' ' && code <= '~' ? std::string(1, letter) : fmt::format("\\x{:02x}", code);
  }
  return text.size() > kLength ? shown + "..." : shown;
}

// Delegating to another constructor makes the destructor close the file if a check throws.
File::File(const std::string& path) : File(path, openReadOnly(path)) { measure(); }

File File::alongside(const std::string& path, int descriptor) {
  File file(path, fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (file.descriptor_ < 0) failWithErrno("open", path);
  file.measure();
  return file;
}

void File::measure() {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) failWithErrno("open", path_);
  if (!S_ISREG(status.st_mode)) refuse(path_, "not a regular file; save the data to one first");
  size_ = status.st_size;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

void File::read(std::int64_t offset, std::int64_t bytes, void* into) const {
  for (std::int64_t done = 0; done < bytes;) {
    const ssize_t got = pread(descriptor_, static_cast<char*>(into) + done, bytes - done, offset + done);
    if (got == 0) refuse(path_, "the file is cut off: it ends before byte {}", offset + bytes);
    if (got < 0 && errno != EINTR) failWithErrno("read", path_);
    done += std::max<ssize_t>(got, 0);
  }
}

std::string File::peek(std::int64_t offset, std::int64_t bytes) const {
  std::string data(std::clamp<std::int64_t>(size_ - offset, 0, bytes), '\0');
  read(offset, std::ssize(data), data.data());
  return data;
}

std::int64_t File::requireRoom(std::int64_t offset, std::int64_t count, std::int64_t bytes,
                               std::string_view items) const {
  if (offset > size_ || (bytes > 0 && count > (size_ - offset) / bytes)) {
    refuse(path_, "the file is cut off: its header promises {} {} of {} bytes, but only {} bytes follow", count, items,
           bytes, std::max<std::int64_t>(size_ - offset, 0));
  }
  return offset + count * bytes;
}

}  // namespace kith::io
