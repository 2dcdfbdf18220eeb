#include "comm/threads/group.hpp"

#include <chrono>

namespace kith::comm {
namespace {

/// False if `isReady` is still false after `seconds`.
template <class IsReady>
bool sleepUntil(std::condition_variable& signal, std::unique_lock<std::mutex>& lock, double seconds, IsReady isReady) {
  constexpr double kForever = 1e9;  // much more would overflow the clock
  if (seconds < kForever) return signal.wait_for(lock, std::chrono::duration<double>(seconds), isReady);
  signal.wait(lock, isReady);
  return true;
}

}  // namespace

bool Turn::take(double seconds) {
  std::unique_lock lock(mutex_);
  if (!sleepUntil(passed_, lock, seconds, [&] { return holder_ == std::thread::id(); })) return false;
  holder_ = std::this_thread::get_id();
  return true;
}

void Turn::pass() {
  {
    const std::scoped_lock lock(mutex_);
    holder_ = std::thread::id();
  }
  passed_.notify_one();
}

ThreadGroup::ThreadGroup(int size, std::shared_ptr<Turn> turn) : seats_(size), turn_(std::move(turn)) {
  for (int rank = 0; rank < size; ++rank) {
    seats_[rank].group = this;
    seats_[rank].rank = rank;
  }
}

Comm ThreadGroup::handle(int rank) {
  Comm comm(&seats_[rank]);
  comm.kind = Comm::Kind::threads;
  return comm;
}

std::shared_ptr<ThreadGroup> ThreadGroup::duplicate(int rank) {
  const std::scoped_lock lock(mutex_);
  const auto entry = forming_.try_emplace(seats_[rank].duplicates).first;
  auto& [forming, joined] = entry->second;
  if (!forming) forming = std::make_shared<ThreadGroup>(static_cast<int>(seats_.size()), turn_);
  std::shared_ptr<ThreadGroup> group = forming;
  ++seats_[rank].duplicates;
  if (++joined == seats_.size()) forming_.erase(entry);
  return group;
}

void ThreadGroup::meet(double seconds, const std::function<void()>& conclude) {
  std::unique_lock lock(mutex_);
  const std::uint64_t meeting = meetings_;
  if (!closed_ && ++present_ == seats_.size()) {
    conclude();
    present_ = 0;
    ++meetings_;
    lock.unlock();
    return ended_.notify_all();
  }
  if (!sleepUntil(ended_, lock, seconds, [&] { return meetings_ != meeting || closed_; })) {
    closeLocked(std::make_exception_ptr(timeoutError(seconds)));
  }
  if (meetings_ == meeting) throw errorOf(closed_);
}

void ThreadGroup::close(const std::exception_ptr& reason) {
  const std::scoped_lock lock(mutex_);
  closeLocked(reason);
}

void ThreadGroup::closeLocked(const std::exception_ptr& reason) {
  if (closed_) return;
  closed_ = reason;
  ended_.notify_all();
}

}  // namespace kith::comm
