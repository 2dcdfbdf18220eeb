#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "support/require.hpp"

namespace kith::io {

inline constexpr bool kBigEndian = std::endian::native == std::endian::big;

/// Throws an `io` error, "<path>: <message>".
template <class... Args>
[[noreturn]] void refuse(const std::string& path, fmt::format_string<Args...> message, Args&&... args) {
  fail(ErrorCode::io, "{}: {}", path, fmt::format(message, std::forward<Args>(args)...));
}

/// Returns what `work` returns. An `io` error that it throws is made to name `path`, if it does not yet.
template <class Work>
auto namingFile(const std::string& path, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.code() != ErrorCode::io || message.starts_with(path + ':') ||
        message.find(' ' + path + ':') != std::string_view::npos) {
      throw;
    }
    refuse(path, "{}", message);
  }
}

/// Text from a file, made short and printable enough for a one-line message.
std::string excerpt(std::string_view text);

/// The value whose bytes lie at `bytes`, in reverse order if `swapped`.
template <class T>
T load(const char* bytes, bool swapped) {
  std::array<char, sizeof(T)> ordered{};
  std::memcpy(ordered.data(), bytes, sizeof(T));
  if (swapped) {
    if constexpr (sizeof(T) == 4) {
      return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<std::uint32_t>(ordered)));
    } else if constexpr (sizeof(T) == 8) {
      return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<std::uint64_t>(ordered)));
    }
    std::reverse(ordered.begin(), ordered.end());
  }
  T value;
  std::memcpy(&value, ordered.data(), sizeof(T));
  return value;
}

/// A regular file, open for reading at any offset.
class File {
 public:
  explicit File(const std::string& path);
  File(File&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)), size_(other.size_) {}
  File& operator=(File&&) = delete;
  ~File();

  /// The file at `path` that is already open as `descriptor`, which stays its owner's.
  static File alongside(const std::string& path, int descriptor);

  const std::string& path() const { return path_; }
  std::int64_t size() const { return size_; }

  /// Throws if the file does not hold all these bytes.
  void read(std::int64_t offset, std::int64_t bytes, void* into) const;

  /// Reads up to `bytes` bytes, or fewer where the file ends.
  std::string peek(std::int64_t offset, std::int64_t bytes) const;

  /// Throws unless `count` items of `bytes` each fit after `offset`. Returns where they end.
  std::int64_t requireRoom(std::int64_t offset, std::int64_t count, std::int64_t bytes, std::string_view items) const;

  template <class T>
  T valueAt(std::int64_t offset, bool swapped) const {
    std::array<char, sizeof(T)> bytes{};
    read(offset, sizeof(T), bytes.data());
    return load<T>(bytes.data(), swapped);
  }

 private:
  File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  void measure();

  std::string path_;
  int descriptor_;
  std::int64_t size_ = 0;
};

}  // namespace kith::io
