#include "io/arrays/blocks.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include "support/thread_team.hpp"

namespace kith::io {

void forEachBlock(int threads, std::int64_t count, const std::function<void(Rows block)>& work) {
  constexpr std::int64_t kBlockRows = 1 << 18;  // about a huge page, so that threads seldom touch the same new one
  const Rows all{0, count};
  if (count <= kBlockRows || threads == 1) {
    for (std::int64_t first = 0; first < count; first += kBlockRows) work(all.overlap({first, kBlockRows}));
    return;
  }

  std::mutex mutex;
  std::exception_ptr failure;
  std::atomic<std::int64_t> failedRow = count;
  [[maybe_unused]] const int team = usableThreads(threads);
#pragma omp parallel for num_threads(team) schedule(dynamic)
  for (std::int64_t first = 0; first < count; first += kBlockRows) {
    try {
      if (first < failedRow) work(all.overlap({first, kBlockRows}));
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (first < failedRow) failure = std::current_exception();
      failedRow = std::min(first, failedRow.load());
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kith::io
