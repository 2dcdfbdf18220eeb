#include "comm/messages.hpp"

#include <algorithm>

#include "support/require.hpp"

namespace kith::comm {

std::vector<Copy> copiesToSelf(int rank, std::span<const Send> sends, std::span<const Receive> receives) {
  const auto isOwn = [&](const auto& transfer) { return transfer.rank == rank && transfer.bytes > 0; };
  std::vector<Copy> copies;
  auto send = std::ranges::find_if(sends, isOwn);
  auto receive = std::ranges::find_if(receives, isOwn);
  while (send != sends.end() && receive != receives.end() && send->bytes == receive->bytes) {
    copies.push_back({receive->data, send->data, send->bytes});
    send = std::find_if(send + 1, sends.end(), isOwn);
    receive = std::find_if(receive + 1, receives.end(), isOwn);
  }
  if (send == sends.end() && receive == receives.end()) return copies;
  fail(ErrorCode::internal, "what rank {} sends to itself differs from what it expects", rank);
}

}  // namespace kith::comm
