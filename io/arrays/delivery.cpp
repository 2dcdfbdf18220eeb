#include "io/arrays/delivery.hpp"

namespace kith::io {

Delivery::Delivery(comm::Communicator& world, const std::vector<int>& ranks) : world_(world), places_(ranks.size()) {
  std::vector<std::int64_t> starts(world.size() + 1);
  for (const int rank : ranks) ++starts[rank + 1];
  for (int rank = 0; rank < world.size(); ++rank) {
    if (starts[rank + 1] > 0) outgoing_[rank] = {starts[rank + 1]};
    starts[rank + 1] += starts[rank];
  }
  for (std::size_t item = 0; item < ranks.size(); ++item) places_[item] = starts[ranks[item]]++;
  incoming_ = world.deliver(outgoing_);
  for (const auto& [rank, count] : incoming_) arrivals_ += count[0];
}

void Delivery::move(const void* from, const Counts& sent, void* to, const Counts& received,
                    std::int64_t itemBytes) const {
  std::vector<comm::Send> sends;
  for (const auto* next = static_cast<const std::byte*>(from); const auto& [rank, count] : sent) {
    sends.push_back({rank, next, count[0] * itemBytes});
    next += sends.back().bytes;
  }
  std::vector<comm::Receive> receives;
  for (auto* next = static_cast<std::byte*>(to); const auto& [rank, count] : received) {
    receives.push_back({rank, next, count[0] * itemBytes});
    next += receives.back().bytes;
  }
  world_.exchange(sends, receives);
}

}  // namespace kith::io
