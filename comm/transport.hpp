#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "comm/communicator.hpp"
#include "src/device/device.hpp"

namespace kith::comm {

/// Moves bulk data between the ranks' devices.
class Transport {
 public:
  virtual ~Transport() = default;

  /// "nccl", "mpi", "threads" or "single".
  virtual const char* name() const = 0;

  /// As `Communicator::exchange`, on the device's memory and in the order of its work. Collective.
  virtual void exchange(std::span<const Send> sends, std::span<const Receive> receives) = 0;
};

/// The best transport for `device`, or the one that KITH_TRANSPORT names. If GPUs fall back to MPI, `notify` gets the
/// reason. Ranks that are threads always copy directly. An NCCL exchange fails after `timeout` seconds. Collective.
std::unique_ptr<Transport> connect(Communicator& comm, Device& device, double timeout,
                                   const std::function<void(const std::string&)>& notify);

/// KITH_TRANSPORT: "nccl", "mpi", or "" to choose.
std::string requestedTransport();

}  // namespace kith::comm
