// Runs the same test on each kind of ranks.
#pragma once

#include <gtest/gtest.h>

#include <thread>

#include "comm/communicator.hpp"
#include "tests/support/world.hpp"

namespace kith::comm {

using Integers = std::vector<std::int64_t>;

/// Calls `work` with each of `ranks`, on a thread of its own.
inline void onThreads(const ThreadRanks& ranks, const std::function<void(Comm)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) threads.emplace_back(work, ranks[rank]);
}

inline void onThreadRanks(const ThreadRanks& ranks, const std::function<void(Communicator&)>& work) {
  onThreads(ranks, [&](Comm comm) {
    Communicator communicator(comm);
    work(communicator);
  });
}

/// Runs `work` on the ranks that the program was started on. If that is one, also without MPI and on threads.
inline void onAllKindsOfRanks(const std::function<void(Communicator&)>& work) {
  Communicator world(test::world());
  work(world);
  if (world.size() > 1) return;
  Communicator alone;
  work(alone);
  for (const int count : {1, 2, 7}) onThreadRanks(ThreadRanks(count), work);
  onThreadRanks(ThreadRanks(3, /*take_turns=*/true), work);
}

/// "code: message" of the error that `work` throws under a guard.
inline std::string outcome(Communicator& ranks, const std::function<void()>& work) {
  try {
    ranks.guard(work);
  } catch (const Error& error) {
    return std::to_string(static_cast<int>(error.code())) + ": " + error.what();
  }
  return "success";
}

inline std::int64_t unevenLength(int from, int to) { return std::int64_t{(from + 2 * to + 1) % 4} * 1001; }

/// Bytes that differ for each pair of ranks.
inline std::vector<char> letterOf(int from, int to, std::int64_t length) {
  std::vector<char> letter(length);
  for (std::int64_t i = 0; i < length; ++i) letter[i] = static_cast<char>(i % 251 + 7 * from + 31 * to);
  return letter;
}

/// Sends `length(from, to)` bytes between each pair of ranks, in two unequal parts, and checks every one.
inline void checkExchange(Communicator& ranks, const std::function<std::int64_t(int, int)>& length = unevenLength) {
  const int me = ranks.rank();
  Mail<char> sent;
  Mail<char> received;
  std::vector<Send> sends;
  std::vector<Receive> receives;
  for (int peer = 0; peer < ranks.size(); ++peer) {
    sends.push_back({peer, (sent[peer] = letterOf(me, peer, length(me, peer))).data(), length(me, peer) / 1000});
    received[peer].resize(length(peer, me));
    receives.push_back({peer, received[peer].data(), length(peer, me) / 1000});
  }
  for (int peer = ranks.size() - 1; peer >= 0; --peer) {
    sends.push_back({peer, sent[peer].data() + sends[peer].bytes, length(me, peer) - sends[peer].bytes});
    receives.push_back({peer, nullptr, 0});
    receives.push_back({peer, received[peer].data() + receives[peer].bytes, length(peer, me) - receives[peer].bytes});
  }
  ranks.exchange(sends, receives);
  sent.clear();
  for (const auto& [from, letter] : received) EXPECT_TRUE(letter == letterOf(from, me, length(from, me))) << from;
}

/// Writes to a different few ranks in each `round`, and checks what arrives.
inline void checkDelivery(Communicator& ranks, int round = 0) {
  const int me = ranks.rank();
  const auto writes = [&](int from, int to) { return (from * from + to + round) % 3 == 0; };
  Mail<char> mail;
  Mail<char> expected;
  for (int peer = 0; peer < ranks.size(); ++peer) {
    if (writes(me, peer)) mail[peer] = letterOf(me + round, peer, 10 * unevenLength(me + round, peer));
    if (writes(peer, me)) expected[peer] = letterOf(peer + round, me, 10 * unevenLength(peer + round, me));
  }
  EXPECT_TRUE(ranks.deliver(mail) == expected);
}

}  // namespace kith::comm
