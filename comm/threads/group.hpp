// Where ranks that are threads of one process meet.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "comm/peers.hpp"

namespace kith::comm {

/// The right to work, for ranks that take turns. It belongs to a thread, so that a thread which is inside calls on
/// several communicators at once takes it only once.
class Turn {
 public:
  bool isMine() const { return holder_ == std::this_thread::get_id(); }

  /// False if it did not come within `seconds`.
  bool take(double seconds);
  void pass();

 private:
  std::mutex mutex_;
  std::condition_variable passed_;
  std::atomic<std::thread::id> holder_;
};

class ThreadGroup;

/// One rank's place in a group. A `Comm` of thread ranks points to one. Only its rank touches it, except that the last
/// rank to come to a meeting works on all seats while the others sleep.
struct Seat {
  ThreadGroup* group = nullptr;
  int rank = 0;
  int duplicates = 0;  ///< That this rank has made of the group.
  Ballot ballot;
  Letters outbox;
  Letters inbox;
  Block block;
};

/// What an MPI communicator is to processes.
class ThreadGroup {
 public:
  /// `turn` is null if all ranks may work at once.
  ThreadGroup(int size, std::shared_ptr<Turn> turn);

  std::span<Seat> seats() { return seats_; }
  Turn* turn() const { return turn_.get(); }
  Comm handle(int rank);

  /// A group of the same ranks whose meetings are its own. Each rank's n-th call gives the same group. Does not wait.
  std::shared_ptr<ThreadGroup> duplicate(int rank);

  /// Sleeps until all ranks have come. The last runs `conclude`, which must not throw, before any goes on. Throws if
  /// the group has been closed, and closes it if the others take more than `seconds`.
  void meet(double seconds, const std::function<void()>& conclude);

  /// Makes every meeting that has not yet ended throw `reason`, unless there is an earlier reason.
  void close(const std::exception_ptr& reason);

  /// Set while a rank that has failed is waiting for the others.
  std::atomic<bool> alarm = false;

 private:
  struct Forming {
    std::shared_ptr<ThreadGroup> group;
    std::size_t joined = 0;
  };

  void closeLocked(const std::exception_ptr& reason);

  std::vector<Seat> seats_;
  std::shared_ptr<Turn> turn_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::size_t present_ = 0;
  std::uint64_t meetings_ = 0;
  std::exception_ptr closed_;
  std::map<int, Forming> forming_;  ///< Duplicates that some ranks have yet to ask for.
};

}  // namespace kith::comm
