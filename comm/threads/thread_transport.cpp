#include "comm/threads/thread_transport.hpp"

namespace kith::comm {
namespace {

class ThreadTransport final : public Transport {
 public:
  ThreadTransport(Communicator& comm, Device& device) : comm_(comm), device_(device) {
    const int gpu = device.gpu();
    if (device.memory() == Memory::device) device.shareWith(comm.allGather<int>({&gpu, 1}));
  }

  const char* name() const override { return comm_.size() == 1 ? "single" : "threads"; }

  void exchange(std::span<const Send> sends, std::span<const Receive> receives) override {
    for (const Copy& own : copiesToSelf(comm_.rank(), sends, receives)) device_.copy(own.to, own.from, own.bytes);
    if (comm_.size() == 1) return;
    device_.synchronize();  // the other ranks read on streams of their own
    const auto fetch = [&](std::span<const Copy> copies) {
      for (const Copy& copy : copies) device_.copyFromPeer(copy.to, copy.from, copy.bytes);
      device_.synchronize();
    };
    comm_.exchange(betweenRanks(comm_.rank(), sends), betweenRanks(comm_.rank(), receives), fetch);
  }

 private:
  Communicator& comm_;
  Device& device_;
};

}  // namespace

std::unique_ptr<Transport> connectThreadDevices(Communicator& comm, Device& device) {
  return std::make_unique<ThreadTransport>(comm, device);
}

}  // namespace kith::comm
