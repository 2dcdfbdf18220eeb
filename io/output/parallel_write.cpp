#include "io/output/parallel_write.hpp"

#include <algorithm>

namespace kith::io {
namespace {

constexpr std::int64_t kBlockBytes = 8 << 20;

/// A local file takes one write at a time, but a second thread can hand a block to the disk meanwhile, and a parallel
/// file system takes several.
constexpr std::int64_t kMostWriters = 3;

}  // namespace

ParallelWrite::ParallelWrite(Descriptor file, std::int64_t offset, std::span<const std::byte> bytes,
                             std::shared_ptr<const void> owner, bool toDisk)
    : file_(std::move(file)), offset_(offset), bytes_(bytes), owner_(std::move(owner)), toDisk_(toDisk) {
  const std::int64_t writers = std::min((std::ssize(bytes) + kBlockBytes - 1) / kBlockBytes, kMostWriters);
  writers_.reserve(writers);
  while (std::ssize(writers_) < writers) {
    // Where no thread can be made, the work is deferred to `finish`.
    writers_.push_back(std::async(std::launch::async | std::launch::deferred, [this] { writeBlocks(); }));
  }
}

ParallelWrite::~ParallelWrite() { taken_ = std::ssize(bytes_); }

void ParallelWrite::finish() {
  for (std::future<void>& writer : writers_) writer.get();
  file_.close();
}

void ParallelWrite::writeBlocks() {
  for (std::int64_t at = taken_.fetch_add(kBlockBytes); at < std::ssize(bytes_); at = taken_.fetch_add(kBlockBytes)) {
    const auto block = bytes_.subspan(at, std::min(kBlockBytes, std::ssize(bytes_) - at));
    file_.write(offset_ + at, block);
    if (toDisk_) file_.startFlush(offset_ + at, std::ssize(block));
  }
}

}  // namespace kith::io
