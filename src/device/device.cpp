#include "src/device/device.hpp"

#include <algorithm>
#include <chrono>
#include <new>

#include "src/device/quarantine.hpp"
#include "support/interruption.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

/// For a device whose work is done by the time that it has been queued.
class ClockMoment final : public Moment {
 public:
  bool hasPassed() const override { return true; }

  double secondsAfter(const Moment& earlier) const override {
    return std::chrono::duration<double>(time_ - dynamic_cast<const ClockMoment&>(earlier).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

}  // namespace

void* Device::allocate(std::size_t bytes) {
  Interruptible::throwIfStopped();  // Every step allocates, and is ready for that to throw.
  if (bytes == 0) return nullptr;
  void* block = nullptr;
  if (options_.memoryLimit == 0 || held_ + bytes <= options_.memoryLimit) {
    try {
      block = hasCallersAllocator() ? options_.allocator.allocate(bytes, memory_, stream()) : take(bytes);
    } catch (const std::bad_alloc&) {
      block = nullptr;
    }
  }
  if (block == nullptr) {
    fail(ErrorCode::out_of_memory, "out of {} memory: {} more was needed, with {} held and {} left; use more {}",
         memory_ == Memory::host ? "host" : "GPU", describeBytes(static_cast<double>(bytes)),
         describeBytes(static_cast<double>(held_)), describeBytes(static_cast<double>(availableBytes())),
         memory_ == Memory::host ? "nodes, or ask for a smaller result"
                                 : "GPUs or the CPU, or ask for a smaller result");
  }
  peak_ = std::max(peak_, held_ += static_cast<i64>(bytes));
  return block;
}

void Device::deallocate(void* block, std::size_t bytes, bool drained) noexcept {
  if (block == nullptr) return;
  held_ -= static_cast<i64>(bytes);
  if (memory_ == Memory::device && gpusAreInQuarantine()) return;
  if (hasCallersAllocator()) {
    options_.allocator.deallocate(block, bytes, memory_, stream());
  } else {
    giveBack(block, bytes, drained);
  }
}

Array Device::allocateArray(i64 rows, i64 columns, Scalar type) {
  const double wanted = static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(sizeOf(type));
  if (wanted > 0x1p62) fail(ErrorCode::out_of_memory, "a result of {} is too large", describeBytes(wanted));
  const std::size_t bytes = rows * columns * sizeOf(type);
  const auto release = [self = shared_from_this(), bytes](void* block) {
    const auto active = self->activate();
    self->drain();  // the caller may have been reading it on a stream of their own
    self->deallocate(block, bytes, true);
  };
  return {std::shared_ptr<void>(allocate(bytes), release), rows, columns, type, memory_};
}

void Device::upload(void* to, i64 bytes, i64 /*unit*/, const PieceVisitor& fill) {
  fill({static_cast<u8*>(to), static_cast<std::size_t>(bytes)}, 0);
}

void Device::download(const void* from, i64 bytes, const PieceVisitor& drain) {
  drain({static_cast<u8*>(const_cast<void*>(from)), static_cast<std::size_t>(bytes)}, 0);
}

std::shared_ptr<const Moment> Device::now() { return std::make_shared<ClockMoment>(); }

Interval Device::overlap(const std::function<void()>& background, const std::function<void()>& foreground) {
  foreground();
  background();
  return {};
}

i64 Device::availableBytes() const {
  const i64 share = freeBytes() / options_.sharers;
  return options_.memoryLimit == 0 ? share : std::clamp<i64>(static_cast<i64>(options_.memoryLimit) - held_, 0, share);
}

bool Device::hasRoomFor(double bytes) const {
  constexpr double kAlwaysThere = 1 << 20;
  return (bytes <= kAlwaysThere && options_.memoryLimit == 0) || bytes <= static_cast<double>(availableBytes());
}

}  // namespace kith
