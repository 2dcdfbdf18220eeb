#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <set>

#include "comm/nccl/connection.hpp"
#include "comm/nccl/gpu_turn.hpp"
#include "comm/peers.hpp"
#include "support/require.hpp"

namespace kith::comm {
namespace {

// NCCL allocates outside Kith's pool: when it starts, and when it first sends to or receives from each peer. The second
// is up to 32 channels of 10 MiB over NVLink.
constexpr i64 kBytesToStart = i64{2} << 30;
constexpr i64 kBytesForEachLink = i64{320} << 20;

/// After a timeout, the rank at fault may never join the vote that tells all ranks, so that has a limit too.
constexpr double kMostSecondsToTell = 30;

/// The longest that an error is held back so that an exchange which is under way can finish.
constexpr double kMostSecondsToFinish = 60;

// A short wait is spent polling, since waking takes longer than a small exchange.
constexpr double kSecondsToSpin = 5e-3;
constexpr double kSecondsToSleep = 1e-3;

using Seconds = std::chrono::duration<double>;

/// The ranks that one rank sends to, and those that it receives from.
struct Links {
  i64 countNew(std::span<const Send> sends, std::span<const Receive> receives) const {
    Links more;
    more.add(sends, receives);
    return std::ranges::count_if(more.to, [&](int rank) { return !to.contains(rank); }) +
           std::ranges::count_if(more.from, [&](int rank) { return !from.contains(rank); });
  }

  void add(std::span<const Send> sends, std::span<const Receive> receives) {
    for (const Send& send : sends) to.insert(send.rank);
    for (const Receive& receive : receives) from.insert(receive.rank);
  }

  std::set<int> to;
  std::set<int> from;
};

std::string describePeers(std::span<const Send> sends, std::span<const Receive> receives) {
  constexpr std::size_t kMostListed = 8;
  std::set<int> peers;
  for (const Send& send : sends) peers.insert(send.rank);
  for (const Receive& receive : receives) peers.insert(receive.rank);
  if (peers.size() > kMostListed) return fmt::format("{} ranks", peers.size());
  return fmt::format("{} {}", peers.size() > 1 ? "ranks" : "rank", fmt::join(peers, ", "));
}

/// An exchange that goes well costs one vote, and one wait of the host: for the data to arrive. The device's own work
/// never waits for NCCL, so a peer that has stopped can cause a timeout here, but no hang elsewhere.
class NcclTransport final : public Transport {
 public:
  NcclTransport(Communicator& comm, Device& device, double timeout)
      : comm_(comm), device_(device), timeout_(timeout), connection_(device, comm.rank()) {
    device.leaveRoom(kBytesToStart);
    Nccl::UniqueId id = comm.rank() == 0 ? connection_.makeId() : Nccl::UniqueId{};
    const std::string shared = comm.broadcast({id.bytes.data(), id.bytes.size()}, 0);
    std::memcpy(id.bytes.data(), shared.data(), id.bytes.size());
    priority_ = std::hash<std::string>{}(shared);
    run([&] { return connection_.join(id, comm.size()); }, [] { return std::string("to start NCCL"); });
  }

  const char* name() const override { return "nccl"; }

  void exchange(std::span<const Send> sends, std::span<const Receive> receives) override {
    if (connection_.isBroken()) fail(ErrorCode::communication, "NCCL failed earlier; make a new context");
    for (const Copy& own : copiesToSelf(comm_.rank(), sends, receives)) device_.copy(own.to, own.from, own.bytes);
    const std::vector<Send> outgoing = betweenRanks(comm_.rank(), sends);
    const std::vector<Receive> incoming = betweenRanks(comm_.rank(), receives);
    comm_.traffic().messages += std::ssize(outgoing);
    if (const i64 count = links_.countNew(outgoing, incoming); count > 0) device_.leaveRoom(count * kBytesForEachLink);

    const GpuTurn turn(comm_, device_.gpu(), priority_);  // its vote is also the check that no rank has failed
    if (outgoing.empty() && incoming.empty()) return;
    run([&] { return connection_.transfer(outgoing, incoming); },
        [&] { return "to exchange over NCCL with " + describePeers(outgoing, incoming); });
    links_.add(outgoing, incoming);
  }

 private:
  /// Starts a step of the connection, and waits for it or until any rank fails. `describe` says what it is for.
  void run(const std::function<std::future<void>()>& start, const std::function<std::string()>& describe) {
    const auto began = std::chrono::steady_clock::now();
    const auto waited = [&] { return Seconds(std::chrono::steady_clock::now() - began).count(); };
    const auto timedOut = [&] {
      return Error(ErrorCode::communication,
                   fmt::format("{}, while rank {} waited {}", timeoutError(timeout_).what(), comm_.rank(), describe()));
    };
    const double usualTimeout = comm_.timeout();
    const double timeToTell = std::min(timeout_, kMostSecondsToTell);
    std::future<void> step;
    try {
      comm_.awaitTogether([&] {
        comm_.setTimeout(std::max(timeout_ - waited(), 0.0) + timeToTell);
        if (waited() > timeout_) throw timedOut();
        return asNcclStep([&] {
          if (!step.valid()) step = start();
          return hasEnded(step, waited() < kSecondsToSpin ? 0 : kSecondsToSleep);
        });
      });
      comm_.setTimeout(usualTimeout);
    } catch (const Error& error) {
      comm_.setTimeout(usualTimeout);
      // A rank may have done its part and then failed for a reason of its own. The context survives that.
      if (error.code() != ErrorCode::communication && endsWell(step, timeout_ - waited())) throw;
      const bool nobodyCouldTell = step.valid() && waited() > timeout_ + timeToTell;
      // Only now that all ranks know the cause: aborting makes the peers' calls fail, and their errors would hide it.
      connection_.breakOff();
      if (nobodyCouldTell) throw timedOut();
      throw;
    }
  }

  /// Whatever keeps this rank from its part is a failure of communication, which tells its peers not to wait.
  static bool asNcclStep(const std::function<bool()>& work) {
    try {
      return work();
    } catch (const std::exception& error) {
      throw Error(ErrorCode::communication, error.what());
    }
  }

  /// Throws if the step has failed.
  static bool hasEnded(std::future<void>& step, double seconds) {
    if (step.wait_for(Seconds(seconds)) != std::future_status::ready) return false;
    step.get();
    return true;
  }

  static bool endsWell(std::future<void>& step, double seconds) {
    try {
      return step.valid() && hasEnded(step, std::min(seconds, kMostSecondsToFinish));
    } catch (const std::exception&) {
      return false;
    }
  }

  Communicator& comm_;
  Device& device_;
  double timeout_;
  NcclConnection connection_;
  std::uint64_t priority_ = 0;
  Links links_;
};

}  // namespace

std::unique_ptr<Transport> connectNccl(Communicator& comm, Device& device, double timeout) {
  return std::make_unique<NcclTransport>(comm, device, timeout);
}

}  // namespace kith::comm
