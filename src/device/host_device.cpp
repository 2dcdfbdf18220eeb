#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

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
    // A constant size turns memcpy into a move or two.
    switch (rows.rowBytes) {
      case 4:
        return copyRowsOf(rows, std::integral_constant<i64, 4>{});
      case 8:
        return copyRowsOf(rows, std::integral_constant<i64, 8>{});
      case 12:
        return copyRowsOf(rows, std::integral_constant<i64, 12>{});
      default:
        return copyRowsOf(rows, rows.rowBytes);
    }
  }

 protected:
  void* take(std::size_t bytes) override {
    if (bytes < 2 * kHugePage) return std::aligned_alloc(64, roundUp(static_cast<i64>(bytes), 64));
    // The kernel would promise the pages, and kill the job when they are touched.
    if (bytes > kCheckedAbove && static_cast<i64>(bytes) > freeBytes()) return nullptr;
    // Huge pages save most of the page faults, and most of the TLB misses of gathers and scatters.
    const std::size_t padded = roundUp(static_cast<i64>(bytes), kHugePage);
    void* block = std::aligned_alloc(kHugePage, padded);
    if (block != nullptr) madvise(block, padded, MADV_HUGEPAGE);
    return block;
  }

  void giveBack(void* block, bool /*drained*/) noexcept override { std::free(block); }
  i64 freeBytes() const override { return availableHostMemory(); }

 private:
  static constexpr i64 kBytesPerThread = 1 << 20;
  static constexpr std::size_t kHugePage = 2 << 20;
  static constexpr std::size_t kCheckedAbove = 256 << 20;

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
};

}  // namespace

std::shared_ptr<Device> makeHostDevice(const DeviceOptions& options) { return std::make_shared<HostDevice>(options); }

}  // namespace kith
