#pragma once

#include <functional>

namespace kith::cli {

/// Runs `work(rank)` on `count` new threads, and waits for them. Throws what the lowest rank threw, if any did.
/// If the system will not give that many threads, none of them starts its work.
void onThreads(int count, const std::function<void(int rank)>& work);

}  // namespace kith::cli
