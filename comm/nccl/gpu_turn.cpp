#include "comm/nccl/gpu_turn.hpp"

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace kith::comm {
namespace {

/// A rank goes back to its vote this often, to hear of failures and to keep the others from timing out.
constexpr std::chrono::milliseconds kLongestWait{50};

/// Time for a communicator of higher priority to take a turn that has been let go for it.
constexpr std::chrono::microseconds kHeadStart{100};

struct Turns {
  std::mutex mutex;
  std::condition_variable vacated;
  std::map<int, std::uint64_t> holders;  ///< Their priorities, by GPU.
};

Turns& turns() {
  static Turns all;
  return all;
}

}  // namespace

GpuTurn::GpuTurn(Communicator& comm, int gpu, std::uint64_t priority) : gpu_(gpu) {
  try {
    for (tryToTake(priority); comm.any(!isHeld_); tryToTake(priority)) {
      letGo();
      awaitVacancy();
      std::this_thread::sleep_for(kHeadStart);
    }
  } catch (...) {
    letGo();
    throw;
  }
}

/// Only the higher priority waits for the lower, so waits cannot form a circle, and the highest always gets through.
void GpuTurn::tryToTake(std::uint64_t priority) {
  Turns& all = turns();
  std::unique_lock lock(all.mutex);
  all.vacated.wait_for(lock, kLongestWait, [&] {
    const auto holder = all.holders.find(gpu_);
    return holder == all.holders.end() || holder->second > priority;
  });
  isHeld_ = all.holders.emplace(gpu_, priority).second;
}

void GpuTurn::awaitVacancy() const {
  Turns& all = turns();
  std::unique_lock lock(all.mutex);
  all.vacated.wait_for(lock, kLongestWait, [&] { return !all.holders.contains(gpu_); });
}

void GpuTurn::letGo() {
  if (!std::exchange(isHeld_, false)) return;
  Turns& all = turns();
  const std::scoped_lock lock(all.mutex);
  all.holders.erase(gpu_);
  all.vacated.notify_all();
}

}  // namespace kith::comm
