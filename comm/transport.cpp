#include "comm/transport.hpp"

#include <algorithm>

#include "comm/nccl/nccl.hpp"
#include "comm/threads/thread_transport.hpp"
#include "src/device/gpu_device.hpp"
#include "support/environment.hpp"
#include "support/require.hpp"

namespace kith::comm {
namespace {

/// Moves data by MPI, through host memory even between GPUs: a CUDA-aware MPI can deadlock against NCCL.
class HostTransport final : public Transport {
 public:
  HostTransport(Communicator& comm, Device& device) : comm_(comm), device_(device) {}

  const char* name() const override { return comm_.size() == 1 ? "single" : "mpi"; }

  void exchange(std::span<const Send> sends, std::span<const Receive> receives) override {
    for (const Copy& own : copiesToSelf(comm_.rank(), sends, receives)) device_.copy(own.to, own.from, own.bytes);
    if (comm_.size() == 1) return;
    const std::vector<Send> outgoing = betweenRanks(comm_.rank(), sends);
    const std::vector<Receive> incoming = betweenRanks(comm_.rank(), receives);
    if (device_.memory() == Memory::host) return comm_.exchange(outgoing, incoming);

    const Staging<Send> sent(outgoing);
    const Staging<Receive> received(incoming);
    for (std::size_t i = 0; i < outgoing.size(); ++i) device_.copy(sent.data(i), outgoing[i].data, outgoing[i].bytes);
    comm_.exchange(sent.transfers(), received.transfers());
    for (std::size_t i = 0; i < incoming.size(); ++i) {
      device_.copy(incoming[i].data, received.data(i), incoming[i].bytes);
    }
  }

 private:
  Communicator& comm_;
  Device& device_;
};

bool ranksShareGpu(Communicator& comm, const Device& device) {
  std::vector<std::string> uuids = comm.allGather(findGpu(device.gpu()).uuid);
  std::ranges::sort(uuids);
  return std::ranges::adjacent_find(uuids) != uuids.end();
}

}  // namespace

std::string requestedTransport() {
  std::string name = environmentText("KITH_TRANSPORT");
  if (name == "auto") name.clear();
  require(name.empty() || name == "nccl" || name == "mpi", "KITH_TRANSPORT must be nccl, mpi or auto, not '{}'", name);
  return name;
}

std::unique_ptr<Transport> connect(Communicator& comm, Device& device, [[maybe_unused]] double timeout,
                                   const std::function<void(const std::string&)>& notify) {
  if (comm.areThreads()) return connectThreadDevices(comm, device);
  const std::string requested = requestedTransport();
  comm.requireSame(fmt::format("KITH_TRANSPORT={}", requested));
  if (device.memory() == Memory::host) {
    require(requested != "nccl" || comm.size() == 1, "KITH_TRANSPORT is nccl, but NCCL cannot serve the CPU back end");
    return std::make_unique<HostTransport>(comm, device);
  }
  if (requested == "mpi" || (comm.size() == 1 && requested.empty()))
    return std::make_unique<HostTransport>(comm, device);

  std::string obstacle;
  if (requested.empty() && ranksShareGpu(comm, device)) {
    obstacle = "ranks share a GPU";
  } else if (comm.any(!Nccl::instance().library)) {
    obstacle = "NCCL 2.14 or later was not found on every rank (`kith info` lists where Kith looks)";
  }
#if KITH_HAS_CUDA
  if (obstacle.empty()) return connectNccl(comm, device, timeout);
#endif
  if (requested == "nccl") fail(ErrorCode::unavailable, "KITH_TRANSPORT is nccl, but {}", obstacle);
  notify(obstacle + ", so data will move by MPI through host memory");
  return std::make_unique<HostTransport>(comm, device);
}

}  // namespace kith::comm
