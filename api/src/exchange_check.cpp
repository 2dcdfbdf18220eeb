// Context::checkExchange: passes a known pattern between ranks, and times it.
#include <algorithm>
#include <bit>
#include <chrono>

#include "api/src/context_state.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

/// Differs for every word of every pair of ranks.
u32 testPattern(i64 from, i64 to, i64 word) { return static_cast<u32>((from * 1000003 + to) * 2654435761 + word); }

/// How far round the ring of ranks each step sends. The short distances cover every pair on a node, and the powers of
/// two cross every level of the network, in a number of steps that grows only as the logarithm of the ranks.
std::vector<int> distancesToTry(int ranks) {
  constexpr int kMostOnNode = 8;
  if (ranks == 1) return {0};
  std::vector<int> distances;
  for (int distance = 1; distance < ranks; ++distance) {
    if (std::min(distance, ranks - distance) <= kMostOnNode || std::has_single_bit(static_cast<unsigned>(distance))) {
      distances.push_back(distance);
    }
  }
  return distances;
}

/// Uploads pieces of growing size from one block, which is overwritten as soon as each copy returns. So the pattern is
/// also damaged if a copy reads its source later than that.
Buffer<u32> uploadPattern(Device& device, int from, int to, i64 words) {
  Buffer<u32> pattern(device, words);
  std::vector<u32> piece(words);
  for (i64 first = 0; first < words;) {
    const i64 count = std::min(first + 1, words - first);
    for (i64 word = 0; word < count; ++word) piece[word] = testPattern(from, to, first + word);
    device.copy(pattern.data() + first, piece.data(), count * sizeof(u32));
    first += count;
  }
  return pattern;
}

/// Each rank sends to the one `distance` after it. Returns the seconds that this takes once they are connected.
double passPattern(const Runtime& runtime, int distance, i64 words) {
  const int me = runtime.comm.rank();
  const int ranks = runtime.comm.size();
  const int to = (me + distance) % ranks;
  const int from = (me + ranks - distance) % ranks;
  const Buffer<u32> sent = uploadPattern(runtime.device, me, to, words);
  Buffer<u32> received(runtime.device, words);
  const comm::Send send{to, sent.data(), static_cast<i64>(sent.bytes())};
  const comm::Receive receive{from, received.data(), send.bytes};

  std::chrono::duration<double> spent{0};
  for (int pass = 0; pass < 2; ++pass) {
    runtime.device.fill(received.data(), 0, received.bytes());
    runtime.comm.agree();
    const auto start = std::chrono::steady_clock::now();
    runtime.transport.exchange({&send, 1}, {&receive, 1});
    runtime.device.synchronize();
    spent = std::chrono::steady_clock::now() - start;

    const std::vector<u32> arrived = received.download();
    for (i64 word = 0; word < words; ++word) {
      if (arrived[word] == testPattern(from, me, word)) continue;
      fail(ErrorCode::communication, "data from rank {} reached rank {} damaged, over {}", from, me,
           runtime.transport.name());
    }
  }
  return spent.count();
}

}  // namespace

ExchangeCheck Context::checkExchange(std::size_t bytes) {
  comm::Communicator& comm = state_->comm;
  return comm.guard([&] {
    comm.requireSame(fmt::format("checkExchange({})", bytes));
    const Runtime& runtime = state_->preferredRuntime();
    const auto active = runtime.device.activate();
    const std::vector<int> distances = distancesToTry(comm.size());
    const i64 words = divideUp(static_cast<i64>(bytes), sizeof(u32));
    double seconds = 0;
    for (const int distance : distances) seconds += passPattern(runtime, distance, words);
    comm.allReduce({&seconds, 1}, comm::Reduction::max);
    return ExchangeCheck{runtime.transport.name(), static_cast<double>(bytes * distances.size()) / seconds};
  });
}

}  // namespace kith
