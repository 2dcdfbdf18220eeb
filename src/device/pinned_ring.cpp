#include "src/device/pinned_ring.hpp"

#include <atomic>
#include <exception>

#include "src/device/cpu_loops.hpp"
#include "src/device/driver.hpp"

namespace kith {
namespace {

/// Shorter pieces leave the bus idle between them, and longer ones no longer fit a core's cache.
constexpr i64 kSlotBytes = 1 << 20;

/// So many threads fill the bus, even while they wait for new pages.
constexpr int kMostLanes = 16;

/// Gives the calling thread a CUDA context for as long as it lives.
class BorrowedContext {
 public:
  explicit BorrowedContext(CUcontext context) : own_(current()) {
    driver().check(driver().setCurrentContext(context), "to switch to the GPU");
  }

  ~BorrowedContext() { driver().setCurrentContext(own_); }
  BorrowedContext(const BorrowedContext&) = delete;
  BorrowedContext& operator=(const BorrowedContext&) = delete;

  static CUcontext current() {
    CUcontext context = nullptr;
    driver().check(driver().currentContext(&context), "to switch to the GPU");
    return context;
  }

 private:
  static const Driver& driver() { return Driver::instance(); }

  CUcontext own_;
};

}  // namespace

/// Hands out the pieces of a copy in order, to any thread.
class PinnedRing::Pieces {
 public:
  Pieces(i64 bytes, i64 unit) : bytes_(bytes), step_(kSlotBytes / unit * unit) {}

  Piece next() {
    const i64 offset = lesser(next_.fetch_add(step_), bytes_);
    return {offset, lesser(step_, bytes_ - offset)};
  }

 private:
  i64 bytes_;
  i64 step_;
  std::atomic<i64> next_ = 0;
};

PinnedRing::Lane::Lane() : memory(makePinnedMemory(2 * kSlotBytes)) {
  slots[0].memory = memory.get();
  slots[1].memory = memory.get() + kSlotBytes;
}

void PinnedRing::start(const Slot& slot, void* to, const void* from, i64 bytes) const {
  if (bytes == 0) return;
  checkCuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()));
  checkCuda(cudaEventRecord(slot.idle.get(), stream_.get()));
}

template <class Work>
void PinnedRing::onLanes(const Device& device, i64 bytes, i64 unit, Work work) {
  const int count = lesser(cpu::partsFor(device, bytes, 2 * kSlotBytes), kMostLanes);
  while (std::ssize(lanes_) < count) lanes_.emplace_back();
  Pieces pieces(bytes, unit);
  CUcontext context = BorrowedContext::current();
  std::vector<std::exception_ptr> failures(count);
  cpu::forParts(device, count, [&](int lane) {
    try {
      const BorrowedContext borrowed(context);
      work(lanes_[lane].slots, pieces);
    } catch (...) {
      failures[lane] = std::current_exception();
    }
  });
  const cudaError_t status = cudaStreamSynchronize(stream_.get());
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  checkCuda(status);
}

void PinnedRing::upload(const Device& device, void* to, i64 bytes, i64 unit, const PieceVisitor& fill) {
  onLanes(device, bytes, unit, [&](const std::array<Slot, 2>& slots, Pieces& pieces) {
    int turn = 0;
    for (Piece piece = pieces.next(); piece.bytes > 0; piece = pieces.next(), turn ^= 1) {
      const Slot& slot = slots[turn];
      checkCuda(cudaEventSynchronize(slot.idle.get()));
      fill({slot.memory, static_cast<std::size_t>(piece.bytes)}, piece.offset);
      start(slot, static_cast<u8*>(to) + piece.offset, slot.memory, piece.bytes);
    }
  });
}

void PinnedRing::download(const Device& device, const void* from, i64 bytes, const PieceVisitor& drain) {
  onLanes(device, bytes, sizeof(i64), [&](const std::array<Slot, 2>& slots, Pieces& pieces) {
    const auto fetchInto = [&](const Slot& slot) {
      const Piece piece = pieces.next();
      start(slot, slot.memory, static_cast<const u8*>(from) + piece.offset, piece.bytes);
      return piece;
    };
    Piece piece = fetchInto(slots[0]);
    for (int turn = 0; piece.bytes > 0; turn ^= 1) {
      const Piece following = fetchInto(slots[turn ^ 1]);
      checkCuda(cudaEventSynchronize(slots[turn].idle.get()));
      drain({slots[turn].memory, static_cast<std::size_t>(piece.bytes)}, piece.offset);
      piece = following;
    }
  });
}

}  // namespace kith
