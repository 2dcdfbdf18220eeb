#include "process/thread_ranks.hpp"

#include <future>
#include <system_error>
#include <vector>

#include "support/require.hpp"

namespace kith::cli {

void onThreads(int count, const std::function<void(int rank)>& work) {
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  std::promise<bool> start;  // A rank that began before the others existed could wait for them for ever.
  const std::shared_future<bool> allExist = start.get_future();
  try {
    for (int rank = 0; rank < count; ++rank) {
      threads.push_back(std::async(std::launch::async, [&work, allExist, rank] {
        if (allExist.get()) work(rank);
      }));
    }
  } catch (const std::system_error& error) {
    start.set_value(false);
    fail(ErrorCode::unavailable, "only {} of {} threads could be started: {}", threads.size(), count, error.what());
  }
  start.set_value(true);
  for (const auto& thread : threads) thread.wait();
  for (auto& thread : threads) thread.get();
}

}  // namespace kith::cli
