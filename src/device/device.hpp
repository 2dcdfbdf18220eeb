#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "kith/resources.hpp"
#include "src/device/moment.hpp"
#include "src/device/portable.hpp"

namespace kith {

/// Copies row `fromRows[i]` to row `toRows[i]` for each i below `count`. A null list of rows stands for i itself.
struct RowCopy {
  void* to = nullptr;
  const void* from = nullptr;
  i64 count = 0;
  i64 rowBytes = 0;  ///< On a GPU, a multiple of 4.
  const u32* toRows = nullptr;
  const u32* fromRows = nullptr;
  i64 toStride = rowBytes;
  i64 fromStride = rowBytes;
};

/// Gets one piece of a copy, in host memory, and the piece's offset in the whole. Several threads may call it at once.
using PieceVisitor = std::function<void(std::span<u8> piece, i64 offset)>;

struct DeviceOptions {
  Allocator allocator;
  std::size_t memoryLimit = 0;
  int sharers = 1;  ///< Ranks that draw on the same memory.
  int threads = 1;
  int gpu = -1;
  void* stream = nullptr;
};

/// The memory of one CPU or GPU, and the order of the work on it.
class Device : public std::enable_shared_from_this<Device> {
 public:
  Device(Memory memory, DeviceOptions options) : memory_(memory), options_(std::move(options)) {}
  virtual ~Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  Memory memory() const { return memory_; }
  int threads() const { return options_.threads; }
  int gpu() const { return options_.gpu; }
  void* stream() const { return options_.stream; }

  /// Throws `out_of_memory`, with the sizes, if it cannot.
  void* allocate(std::size_t bytes);
  /// `drained` says that no work on the block is left, on any stream.
  void deallocate(void* block, std::size_t bytes, bool drained = false) noexcept;

  /// An array for the caller, which keeps this device alive.
  Array allocateArray(i64 rows, i64 columns, Scalar type);

  /// This rank's share of what could still be allocated. A GPU asks its driver at most once for each `activate`.
  i64 availableBytes() const;

  /// Whether `bytes` are available. The system is not asked about a few, since that takes longer than a small query.
  bool hasRoomFor(double bytes) const;

  i64 peakBytes() const { return peak_; }
  void resetPeak() { peak_ = held_.load(); }

  /// Copies in any direction. On return a host source may be changed, and a host destination read. A small upload
  /// does not wait for the device.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill(void* to, u8 byte, std::size_t bytes) = 0;
  virtual void copyRows(const RowCopy& rows) = 0;

  /// Copies that rearrange the data on the host as it passes. `fill` writes each piece of `to`, and `drain` reads each
  /// piece of `from`. Pieces start at multiples of `unit`, which is at most 4096, and for a download at multiples of 8.
  virtual void upload(void* to, i64 bytes, i64 unit, const PieceVisitor& fill);
  virtual void download(const void* from, i64 bytes, const PieceVisitor& drain);

  /// As `copy`, from the device of a rank that `shareWith` named. The source must be ready, and stay until
  /// `synchronize`.
  virtual void copyFromPeer(void* to, const void* from, std::size_t bytes) { copy(to, from, bytes); }

  /// Names the GPU of each rank in this process. Ranks on this GPU divide its memory, and the others may read it.
  virtual void shareWith(std::span<const int> /*gpus*/) {}

  /// Waits for all work on the device, on any stream.
  virtual void drain() noexcept {}

  virtual void synchronize() {}
  virtual void releaseCache() {}

  /// Gives cached memory back to the system if less than `bytes` is free there, so that a library can allocate them.
  virtual void leaveRoom(i64 /*bytes*/) {}

  /// The moment at which the work that has been queued so far ends.
  virtual std::shared_ptr<const Moment> now();

  /// Runs two pieces of work, neither of which may touch what the other writes or frees. If `overlaps()`, `background`
  /// queues its kernels first, and those of `foreground` run at the same time with higher priority. Otherwise
  /// `foreground` runs first and then `background`. Later work follows both, but the host waits for neither. Returns
  /// the time for which both ran.
  virtual Interval overlap(const std::function<void()>& background, const std::function<void()>& foreground);
  virtual bool overlaps() const { return false; }

  /// For as long as the result lives, a device that has no cache of its own keeps freed blocks for reuse.
  [[nodiscard]] virtual std::shared_ptr<void> keepFreedBlocks() { return nullptr; }

  /// Makes this the calling thread's device for as long as the result lives. If that fails, `synchronize` throws.
  [[nodiscard]] virtual std::shared_ptr<void> activate() const { return nullptr; }

  /// Opens a named range for profilers or, given null, closes the last.
  virtual void markRange(const char* /*name*/) noexcept {}

 protected:
  /// Null if there is no room.
  virtual void* take(std::size_t bytes) = 0;
  virtual void giveBack(void* block, std::size_t bytes, bool drained) noexcept = 0;
  virtual i64 freeBytes() const = 0;

  bool hasCallersAllocator() const { return static_cast<bool>(options_.allocator.allocate); }
  i64 heldBytes() const { return held_; }
  void setSharers(int sharers) { options_.sharers = sharers; }
  void setStream(void* stream) { options_.stream = stream; }

 private:
  Memory memory_;
  DeviceOptions options_;
  std::atomic<i64> held_ = 0;  // results may be freed on any thread
  i64 peak_ = 0;
};

std::shared_ptr<Device> makeHostDevice(const DeviceOptions& options);

}  // namespace kith
