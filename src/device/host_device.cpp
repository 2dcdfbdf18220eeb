#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <new>
#include <thread>

#include "src/device/rows.hpp"
#include "support/environment.hpp"

namespace kith {
namespace {

class HostDevice final : public Device {
 public:
  explicit HostDevice(const DeviceOptions& options) : Device(Memory::host, options) {}

  void copy(void* to, const void* from, std::size_t bytes) override {
    cpu::forRanges(*this, static_cast<i64>(bytes), kBytesPerThread, [=](i64 begin, i64 end) {
      std::memcpy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin, end - begin);
    });
  }

  void fill(void* to, u8 byte, std::size_t bytes) override {
    cpu::forRanges(*this, static_cast<i64>(bytes), kBytesPerThread,
                   [=](i64 begin, i64 end) { std::memset(static_cast<char*>(to) + begin, byte, end - begin); });
  }

  void copyRows(const RowCopy& rows) override {
    if (rows.rowBytes == 0) return;  // Empty buffers are null, which memcpy does not allow.
    // A constant size turns memcpy into a move or two.
    if (rows.rowBytes == 4) return copyRowsOf(rows, std::integral_constant<i64, 4>{});
    if (rows.rowBytes == 8) return copyRowsOf(rows, std::integral_constant<i64, 8>{});
    if (rows.rowBytes == 12) return copyRowsOf(rows, std::integral_constant<i64, 12>{});
    copyRowsOf(rows, rows.rowBytes);
  }

  std::shared_ptr<void> keepFreedBlocks() override {
    return {nullptr, [this, before = keeper_.exchange(std::this_thread::get_id())](void*) {
              keeper_ = before;
              release(keptBytes_);
            }};
  }

 protected:
  void* take(std::size_t bytes) override {
    if (bytes < kLargeBlock) return std::aligned_alloc(64, roundUp(static_cast<i64>(bytes), 64));
    const i64 padded = roundUp(static_cast<i64>(bytes), kHugePage);
    if (const auto fit = kept_.lower_bound(padded); fit != kept_.end() && fit->first <= padded + padded / 4) {
      keptBytes_ -= fit->first;
      return kept_.extract(fit).mapped();
    }
    release(padded);  // so that keeping blocks never raises the peak
    // Linux would grant more memory than it has, and kill the job when the pages are touched.
    if (bytes > kCheckedAbove && static_cast<i64>(bytes) > freeBytes()) return nullptr;
    // Huge pages save most of the page faults, and most of the TLB misses of gathers and scatters.
    void* block = std::aligned_alloc(kHugePage, padded);
    if (block != nullptr) madvise(block, padded, MADV_HUGEPAGE);
    return block;
  }

  void giveBack(void* block, std::size_t bytes, bool /*drained*/) noexcept override {
    if (bytes < kLargeBlock || keeper_ != std::this_thread::get_id()) return std::free(block);
    try {
      keptBytes_ += kept_.emplace(roundUp(static_cast<i64>(bytes), kHugePage), block)->first;
    } catch (const std::bad_alloc&) {
      std::free(block);
    }
  }

  i64 freeBytes() const override { return availableHostMemory() + keptBytes_; }

 private:
  static constexpr i64 kBytesPerThread = 1 << 20;
  static constexpr std::size_t kHugePage = 2 << 20;
  static constexpr std::size_t kLargeBlock = 2 * kHugePage;
  static constexpr std::size_t kCheckedAbove = 256 << 20;

  /// Frees kept blocks, the smallest first, until they make up `bytes`.
  void release(i64 bytes) {
    while (bytes > 0 && !kept_.empty()) {
      const auto block = kept_.extract(kept_.begin());
      std::free(block.mapped());
      bytes -= block.key();
      keptBytes_ -= block.key();
    }
  }

  template <class Size>
  void copyRowsOf(const RowCopy& rows, Size rowBytes) {
    const auto to = [=](i64 i) {
      return static_cast<char*>(rows.to) + (rows.toRows != nullptr ? rows.toRows[i] : i) * rows.toStride;
    };
    const auto from = [=](i64 i) {
      return static_cast<const char*>(rows.from) + (rows.fromRows != nullptr ? rows.fromRows[i] : i) * rows.fromStride;
    };
    cpu::forEach(*this, rows.count, [=](i64 i) {
      if (rows.toRows != nullptr) cpu::prefetchRow(to(lesser(i + cpu::kRowsAhead, rows.count - 1)), rowBytes);
      std::memcpy(to(i), from(i), rowBytes);
    });
  }

  std::atomic<std::thread::id> keeper_;  ///< Only blocks that this thread frees are kept for reuse.
  std::multimap<i64, void*> kept_;       ///< By size. Reuse saves Linux from clearing fresh pages.
  i64 keptBytes_ = 0;
};

}  // namespace

std::shared_ptr<Device> makeHostDevice(const DeviceOptions& options) { return std::make_shared<HostDevice>(options); }

}  // namespace kith
