#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <span>
#include <vector>

#include "io/output/descriptor.hpp"

namespace kith::io {

/// Bytes on their way into a file. A few threads write them a block at a time, while the caller goes on.
class ParallelWrite {
 public:
  /// `bytes` must stay as they are for as long as this lives, and `owner` is held for that long. With `toDisk`, each
  /// block starts on its way to the disk at once. Linux would otherwise hold them back until the file is flushed.
  ParallelWrite(Descriptor file, std::int64_t offset, std::span<const std::byte> bytes,
                std::shared_ptr<const void> owner, bool toDisk);

  /// Gives up what is not yet written.
  ~ParallelWrite();

  ParallelWrite(const ParallelWrite&) = delete;
  ParallelWrite& operator=(const ParallelWrite&) = delete;

  /// Waits for all blocks, and throws if any could not be written. Call it once.
  void finish();

 private:
  void writeBlocks();

  Descriptor file_;
  std::int64_t offset_;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  bool toDisk_;
  std::atomic<std::int64_t> taken_ = 0;     ///< The bytes that threads have begun to write.
  std::vector<std::future<void>> writers_;  ///< Last, so that they end before the rest goes.
};

}  // namespace kith::io
