#include "comm/messages.hpp"

#include <algorithm>

#include "support/require.hpp"

namespace kith::comm {

void copyOnHost(std::span<const Copy> copies) {
  for (const Copy& copy : copies) std::memcpy(copy.to, copy.from, copy.bytes);
}

std::vector<Copy> pairUp(std::span<const Send> sends, std::span<const Receive> receives) {
  const auto match = [](const Send& send, const Receive& receive) {
    return send.rank == receive.rank && send.bytes == receive.bytes;
  };
  if (!std::ranges::equal(sends, receives, match)) {
    fail(ErrorCode::internal, "the data that was sent to a rank is not what it expects");
  }
  std::vector<Copy> copies(sends.size());
  for (std::size_t i = 0; i < sends.size(); ++i) copies[i] = {receives[i].data, sends[i].data, sends[i].bytes};
  return copies;
}

std::vector<Copy> copiesToSelf(int rank, std::span<const Send> sends, std::span<const Receive> receives) {
  const auto own = [&]<class Transfer>(std::span<const Transfer> transfers) {
    std::vector<Transfer> kept;
    for (const Transfer& transfer : transfers) {
      if (transfer.rank == rank && transfer.bytes > 0) kept.push_back(transfer);
    }
    return kept;
  };
  return pairUp(own(sends), own(receives));
}

}  // namespace kith::comm
