#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "comm/nccl/nccl.hpp"
#include "src/device/cuda.hpp"
#include "support/require.hpp"

namespace kith::comm {
namespace {

/// Uses NCCL without blocking, so that a peer that has stopped causes a timeout and not a job that hangs.
class NcclTransport final : public Transport {
 public:
  NcclTransport(Communicator& comm, Device& device, double timeout) : comm_(comm), device_(device), timeout_(timeout) {
    Nccl::UniqueId id{};
    if (comm.rank() == 0) check(nccl_.uniqueId(&id));
    const std::string shared = comm.broadcast({id.bytes.data(), id.bytes.size()}, 0);
    std::memcpy(id.bytes.data(), shared.data(), id.bytes.size());
    Nccl::Config config;
    check(nccl_.init(&handle_, comm.size(), id, comm.rank(), &config));
    await([] { return true; });
  }

  ~NcclTransport() override {
    if (handle_ == nullptr) return;
    // Every exchange has finished, so aborting loses nothing, and unlike ncclCommDestroy it needs no call from the
    // peers. Ranks can then drop their contexts at different times, as garbage-collected languages do.
    const auto active = device_.activate();
    nccl_.abort(handle_);
  }

  NcclTransport(const NcclTransport&) = delete;
  NcclTransport& operator=(const NcclTransport&) = delete;

  const char* name() const override { return "nccl"; }

  void exchange(std::span<const Send> sends, std::span<const Receive> receives) override {
    if (handle_ == nullptr) fail(ErrorCode::communication, "NCCL failed earlier; make a new context");
    for (const Copy& own : copiesToSelf(comm_.rank(), sends, receives)) device_.copy(own.to, own.from, own.bytes);
    const std::vector<Send> outgoing = betweenRanks(comm_.rank(), sends);
    const std::vector<Receive> incoming = betweenRanks(comm_.rank(), receives);
    comm_.traffic().messages += std::ssize(outgoing);
    device_.synchronize();  // so that the timeout covers the exchange alone
    comm_.agree();

    int status = nccl_.groupStart();
    for (const auto& [to, data, bytes] : outgoing) {
      if (isFine(status)) status = nccl_.send(data, bytes, Nccl::kByte, to, handle_, device_.stream());
    }
    for (const auto& [from, data, bytes] : incoming) {
      if (isFine(status)) status = nccl_.receive(data, bytes, Nccl::kByte, from, handle_, device_.stream());
    }
    const int ended = nccl_.groupEnd();
    check(isFine(status) ? ended : status);
    await([&] { return cudaStreamQuery(streamOf(device_)) != cudaErrorNotReady; });
    device_.synchronize();
  }

 private:
  static bool isFine(int status) { return status == Nccl::kSuccess || status == Nccl::kInProgress; }

  void check(int status) {
    if (!isFine(status))
      giveUp(fmt::format("NCCL failed: {}. {}", nccl_.errorString(status), nccl_.lastError(handle_)));
  }

  /// Waits until NCCL has queued all its work, and then until `isDone`.
  template <class IsDone>
  void await(IsDone isDone) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(timeout_);
    while (true) {
      int status = Nccl::kSuccess;
      check(nccl_.asyncError(handle_, &status));
      check(status);
      if (status == Nccl::kSuccess && isDone()) return;
      if (std::chrono::steady_clock::now() > deadline) {
        giveUp(fmt::format("a rank did not answer over NCCL within {} s (KITH_TIMEOUT sets this)", timeout_));
      }
      std::this_thread::yield();
    }
  }

  /// The other ranks may be the cause, so the attempt to tell them gets a deadline too.
  [[noreturn]] void giveUp(const std::string& reason) {
    if (handle_ != nullptr) nccl_.abort(std::exchange(handle_, nullptr));
    comm_.setTimeout(timeout_);
    fail(ErrorCode::communication, "{}", reason.substr(0, reason.find('\n')));
  }

  const Nccl& nccl_ = Nccl::instance();
  Communicator& comm_;
  Device& device_;
  double timeout_;
  Nccl::Handle handle_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> connectNccl(Communicator& comm, Device& device, double timeout) {
  return std::make_unique<NcclTransport>(comm, device, timeout);
}

}  // namespace kith::comm
