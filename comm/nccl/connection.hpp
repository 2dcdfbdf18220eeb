#pragma once

#include <future>
#include <memory>
#include <vector>

#include "comm/nccl/nccl.hpp"

namespace kith::comm {

/// One rank's NCCL communicator, with a stream and a thread of its own. That thread makes every call on it, because:
/// - any of NCCL's calls may wait for a peer that has stopped, and the caller must be able to give up on it;
/// - up to version 2.25, NCCL keeps an unfinished group in the calling thread's storage, where another communicator
///   would overwrite it, and version 2.26 can hang if two threads poll one communicator.
///
/// Make it and use it while its GPU is active, and start a step only when the last has ended.
class NcclConnection {
 public:
  NcclConnection(Device& device, int rank);

  /// Closes, and waits a short while for that to end.
  ~NcclConnection();
  NcclConnection(const NcclConnection&) = delete;
  NcclConnection& operator=(const NcclConnection&) = delete;

  /// What all ranks pass to `join`. One rank makes it.
  Nccl::UniqueId makeId() const;

  std::future<void> join(const Nccl::UniqueId& id, int ranks);

  /// Starts after the work that is queued on the device. Ready once all data has left and arrived.
  std::future<void> transfer(std::vector<Send> sends, std::vector<Receive> receives);

  /// Breaks off the current step, for good. On return the memory of a transfer may be freed: either NCCL has let go
  /// of it, or the GPUs are in quarantine until it does.
  void breakOff();

  bool isBroken() const { return isBroken_; }

 private:
  class Worker;

  Device& device_;
  std::shared_ptr<Worker> worker_;  ///< Shared with its thread, which may outlive this.
  bool isBroken_ = false;
};

}  // namespace kith::comm
