#pragma once

#include <cstdint>

#include "comm/communicator.hpp"

namespace kith::comm {

/// While this lives, no other communicator of the process has a turn on the same GPU.
///
/// NCCL's kernels wait for each other, and a running one can hold up the launch of another. So two contexts that
/// exchange at once deadlock if one rank launches their kernels in one order, and another rank in the other. A plain
/// lock would only move that deadlock to the host. Here all ranks of a communicator get their turns together, or all
/// let go and try again.
class GpuTurn {
 public:
  /// Collective: one vote, unless another communicator is in the way. `priority` is the same on all ranks, and differs
  /// between communicators.
  GpuTurn(Communicator& comm, int gpu, std::uint64_t priority);
  ~GpuTurn() { letGo(); }
  GpuTurn(const GpuTurn&) = delete;
  GpuTurn& operator=(const GpuTurn&) = delete;

 private:
  void tryToTake(std::uint64_t priority);
  void awaitVacancy() const;
  void letGo();

  int gpu_;
  bool isHeld_ = false;
};

}  // namespace kith::comm
