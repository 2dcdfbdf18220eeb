#pragma once

#include <array>
#include <vector>

#include "src/device/gpu_stream.hpp"

namespace kith {

/// Pinned memory for large copies between pageable memory and a GPU. One core moves about a fifth of what the bus does,
/// and less into new pages, so several threads take pieces of the copy in turn. Each has two slots, and works on one
/// while the other is on the bus.
///
/// The ring has a stream of its own, and its copies wait for no other. They are complete when a call returns.
class PinnedRing {
 public:
  /// As `Device::upload` and `Device::download`, on the threads of `device`.
  void upload(const Device& device, void* to, i64 bytes, i64 unit, const PieceVisitor& fill);
  void download(const Device& device, const void* from, i64 bytes, const PieceVisitor& drain);

 private:
  struct Slot {
    u8* memory = nullptr;
    OwnedEvent idle = makeEvent(cudaEventDisableTiming);  ///< Follows the slot's last copy.
  };

  /// What one thread works with.
  struct Lane {
    Lane();

    OwnedPinnedMemory memory;
    std::array<Slot, 2> slots;
  };

  struct Piece {
    i64 offset;
    i64 bytes;  ///< Zero once there are no more.
  };

  class Pieces;

  /// Runs `work(slots, pieces)` on as many threads as the copy is worth, and waits for the copies that they start.
  template <class Work>
  void onLanes(const Device& device, i64 bytes, i64 unit, Work work);

  void start(const Slot& slot, void* to, const void* from, i64 bytes) const;

  OwnedStream stream_ = makeUrgentStream();
  std::vector<Lane> lanes_;  ///< Added when first needed, since pinning takes as long as twenty copies.
};

}  // namespace kith
