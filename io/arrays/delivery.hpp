// Moving records in host memory between ranks. Everything here is collective, and belongs under a guard.
#pragma once

#include <cstdint>
#include <vector>

#include "comm/communicator.hpp"

namespace kith::io {

/// A plan that takes each of a rank's items to some rank, and answers back. Items arrive in the order of the ranks that
/// sent them, and each rank's in their own order.
class Delivery {
 public:
  /// `ranks` has the destination of each item.
  Delivery(comm::Communicator& world, const std::vector<int>& ranks);

  /// Takes a value for each item, and returns those that arrive here.
  template <class T>
  std::vector<T> send(const std::vector<T>& values) const {
    std::vector<T> packed(values.size());
    for (std::size_t item = 0; item < values.size(); ++item) packed[places_[item]] = values[item];
    std::vector<T> arrived(arrivals_);
    move(packed.data(), outgoing_, arrived.data(), incoming_, sizeof(T));
    return arrived;
  }

  /// Takes a value for each item that arrived, and returns those for this rank's own items.
  template <class T>
  std::vector<T> answer(const std::vector<T>& answers) const {
    std::vector<T> packed(places_.size());
    move(answers.data(), incoming_, packed.data(), outgoing_, sizeof(T));
    std::vector<T> values(places_.size());
    for (std::size_t item = 0; item < values.size(); ++item) values[item] = packed[places_[item]];
    return values;
  }

 private:
  using Counts = comm::Mail<std::int64_t>;

  void move(const void* from, const Counts& sent, void* to, const Counts& received, std::int64_t itemBytes) const;

  comm::Communicator& world_;
  std::vector<std::int64_t> places_;  ///< Of each item, once they are sorted by destination.
  Counts outgoing_;
  Counts incoming_;
  std::int64_t arrivals_ = 0;
};

template <class T, class RankOf>
Delivery planDelivery(comm::Communicator& world, const std::vector<T>& items, RankOf rankOf) {
  std::vector<int> ranks(items.size());
  for (std::size_t item = 0; item < items.size(); ++item) ranks[item] = rankOf(items[item]);
  return {world, ranks};
}

/// Sends each item to `rankOf(item)`, and returns those that arrive here.
template <class T, class RankOf>
std::vector<T> deliver(comm::Communicator& world, const std::vector<T>& items, RankOf rankOf) {
  return planDelivery(world, items, rankOf).send(items);
}

/// One of `count` places for a key, such that any set of keys is spread evenly.
inline std::int64_t scatteredPlace(std::int64_t key, std::int64_t count) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;  // 2^64 over the golden ratio
  std::uint64_t bits = static_cast<std::uint64_t>(key) * kOdd;
  bits = (bits ^ (bits >> 32U)) * kOdd;
  return static_cast<std::int64_t>((bits >> 24U) % static_cast<std::uint64_t>(count));
}

/// The rank on which all items with this key meet.
inline int meetingRank(std::int64_t key, const comm::Communicator& world) {
  return static_cast<int>(scatteredPlace(key, world.size()));
}

}  // namespace kith::io
