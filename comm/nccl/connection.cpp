#include "comm/nccl/connection.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "src/device/gpu_stream.hpp"
#include "src/device/quarantine.hpp"
#include "support/environment.hpp"
#include "support/require.hpp"

namespace kith::comm {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// ncclCommAbort mostly takes under a second. But it waits for ranks that relay data through this one, and in some
// versions it can hang, so every wait for it has a limit.
constexpr auto kWaitToLetGo = 5s;
constexpr auto kWaitWhenDropped = 2s;
constexpr auto kWaitAtExit = 10s;

/// Polls until `isDone` or `deadline`: without a pause at first, and then leaving the core to NCCL's own threads.
template <class IsDone>
bool poll(IsDone isDone, Clock::time_point deadline = Clock::time_point::max()) {
  for (const auto start = Clock::now(); !isDone();) {
    const auto now = Clock::now();
    if (now > deadline) return false;
    if (now - start < 5ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(50us);
    }
  }
  return true;
}

/// Connections that have been told to close, and have yet to do so.
std::atomic<int> closingCount = 0;

/// A thread that is still in NCCL when CUDA shuts down can crash a process that has done its work. Handlers run in the
/// reverse of the order in which they were set, so call this only once NCCL has started.
void awaitClosingAtExit() {
  [[maybe_unused]] static const int status =
      std::atexit([] { poll([] { return closingCount == 0; }, Clock::now() + kWaitAtExit); });
}

bool isFine(int status) { return status == Nccl::kSuccess || status == Nccl::kInProgress; }

void check(int status, int rank) {
  if (isFine(status)) return;
  const Nccl& nccl = Nccl::instance();
  const std::string_view detail = nccl.lastError(nullptr);
  fail(ErrorCode::communication, "NCCL failed on rank {} ({}): {}{}{}", rank, hostName(), nccl.errorString(status),
       detail.empty() ? "" : ". ", detail.substr(0, detail.find('\n')));
}

}  // namespace

class NcclConnection::Worker {
 public:
  Worker(int gpu, int rank) : gpu_(gpu), rank_(rank) {}

  int rank() const { return rank_; }

  // For the connection's owner.

  template <class Step>
  std::future<void> start(Step step) {
    const std::scoped_lock lock(mutex_);
    next_ = std::packaged_task<void()>(std::move(step));
    changed_.notify_one();
    return next_.get_future();
  }

  void follow(const Device& device) const {
    checkCuda(cudaEventRecord(ready_.get(), streamOf(device)));
    checkCuda(cudaStreamWaitEvent(stream_.get(), ready_.get()));
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    if (isClosing_.exchange(true)) return;
    ++closingCount;
    awaitClosingAtExit();
    changed_.notify_one();
  }

  bool hasClosed() const { return hasClosed_; }

  /// Whether NCCL has no kernel running and will launch none, once it has been told to close.
  bool hasLetGo() const { return hasClosed_ || (!isLaunching_ && isStreamIdle()); }

  void quarantineUntilClosed() {
    const std::scoped_lock lock(mutex_);
    if (!hasClosed_) quarantine_ = quarantineGpus();
  }

  // For the thread.

  void serve() {
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return isClosing_ || next_.valid(); });
      if (isClosing_) break;
      std::packaged_task<void()> step = std::move(next_);
      lock.unlock();
      step();
    }
    // After a finished exchange, aborting loses nothing, and unlike ncclCommDestroy it needs no call from the peers.
    // Ranks can then drop their contexts at different times, as garbage-collected languages do.
    if (handle_ != nullptr) nccl_.abort(handle_);
    cudaStreamSynchronize(stream_.get());
    const std::scoped_lock lock(mutex_);
    quarantine_.reset();
    hasClosed_ = true;
  }

  void join(const Nccl::UniqueId& id, int ranks) {
    checkCuda(cudaSetDevice(gpu_));
    Nccl::Config config;
    check(nccl_.init(&handle_, ranks, id, rank_, &config), rank_);
    poll([&] { return isClosing_ || hasQueuedAll(); });
  }

  void transfer(const std::vector<Send>& sends, const std::vector<Receive>& receives) {
    isLaunching_ = true;
    if (isClosing_) return;
    int status = nccl_.groupStart();
    for (const auto& [to, data, bytes] : sends) {
      if (isFine(status)) status = nccl_.send(data, bytes, Nccl::kByte, to, handle_, stream_.get());
    }
    for (const auto& [from, data, bytes] : receives) {
      if (isFine(status)) status = nccl_.receive(data, bytes, Nccl::kByte, from, handle_, stream_.get());
    }
    const int ended = nccl_.groupEnd();
    check(isFine(status) ? ended : status, rank_);
    poll([&] {
      if (isClosing_ || !hasQueuedAll()) return isClosing_.load();
      isLaunching_ = false;
      return isStreamIdle();
    });
    if (!isClosing_) checkCuda(cudaStreamQuery(stream_.get()));
  }

 private:
  /// Throws if NCCL has failed.
  bool hasQueuedAll() const {
    int status = Nccl::kSuccess;
    check(nccl_.asyncError(handle_, &status), rank_);
    check(status, rank_);
    return status == Nccl::kSuccess;
  }

  bool isStreamIdle() const { return cudaStreamQuery(stream_.get()) != cudaErrorNotReady; }

  const Nccl& nccl_ = Nccl::instance();
  int gpu_;
  int rank_;
  Nccl::Handle handle_ = nullptr;
  /// Not the caller's, which may be cudaStreamPerThread, and so another stream in each of NCCL's threads.
  OwnedStream stream_ = makeUrgentStream();
  OwnedEvent ready_ = makeEvent(cudaEventDisableTiming);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::packaged_task<void()> next_;
  std::shared_ptr<void> quarantine_;
  std::atomic<bool> isLaunching_ = false;
  std::atomic<bool> isClosing_ = false;
  std::atomic<bool> hasClosed_ = false;
};

NcclConnection::NcclConnection(Device& device, int rank)
    : device_(device), worker_(std::make_shared<Worker>(device.gpu(), rank)) {
  std::thread([worker = worker_, gpu = device.gpu()]() mutable {
    cudaSetDevice(gpu);  // for closing, even if no step is run; `join` checks it
    worker->serve();
    worker.reset();
    --closingCount;
  }).detach();
}

NcclConnection::~NcclConnection() {
  const auto active = device_.activate();
  worker_->close();
  if (!isBroken_) poll([&] { return worker_->hasClosed(); }, Clock::now() + kWaitWhenDropped);
  worker_.reset();
}

Nccl::UniqueId NcclConnection::makeId() const {
  Nccl::UniqueId id{};
  check(Nccl::instance().uniqueId(&id), worker_->rank());
  return id;
}

std::future<void> NcclConnection::join(const Nccl::UniqueId& id, int ranks) {
  return worker_->start([worker = worker_.get(), id, ranks] { worker->join(id, ranks); });
}

std::future<void> NcclConnection::transfer(std::vector<Send> sends, std::vector<Receive> receives) {
  worker_->follow(device_);
  return worker_->start([worker = worker_.get(), sends = std::move(sends), receives = std::move(receives)] {
    worker->transfer(sends, receives);
  });
}

void NcclConnection::breakOff() {
  isBroken_ = true;
  worker_->close();
  cudaStreamSynchronize(streamOf(device_));  // NCCL's stream follows it, and that wait is not NCCL's fault
  if (!poll([&] { return worker_->hasLetGo(); }, Clock::now() + kWaitToLetGo)) worker_->quarantineUntilClosed();
}

}  // namespace kith::comm
