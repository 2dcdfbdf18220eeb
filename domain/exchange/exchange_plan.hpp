#pragma once

#include "domain/exchange/direct_exchange.hpp"
#include "src/tree/indices.hpp"

namespace kith::KITH_BACKEND {

/// Whether items go by way of a relay. `automatic` uses one if the ranks would each send many short messages.
enum class Relay { automatic, always };

/// As `DirectExchange`, for items that may go anywhere, or all stay where they are.
///
/// To keep the number of messages low, the ranks can be laid out in a square. An item then goes along its row to a
/// *relay*, and from there along a column. The order of arrivals is the same either way.
class ExchangePlan {
 public:
  /// Item i goes to rank `destinations[i]`.
  ExchangePlan(const Runtime& runtime, Buffer<u32> destinations, Relay relay = Relay::automatic);

  /// Every rank's items stay where they are.
  static ExchangePlan identity(const Runtime& runtime, i64 count) { return {runtime, count}; }

  i64 sent() const { return sent_; }
  i64 received() const { return hops_.empty() ? sent_ : hops_.back().received(); }

  /// Whether `forward` and `backward` are plain copies.
  bool isIdentity() const { return hops_.empty() && !sorted_; }

  /// The items in the order in which they are sent. Null if all stay, which stands for 0, 1, 2, ...
  const u32* sendOrder() const { return hops_.empty() ? nullptr : hops_.front().sendOrder().data(); }

  /// The global index of each arrival, where rank r's items start at `firsts[r]`. Not for an identity.
  Buffer<GlobalIndex> globalIndices(const std::vector<GlobalIndex>& firsts) const;

  /// Makes all later calls put the arrivals in this order.
  void orderArrivals(Buffer<u32> order) {
    arrivalOrder_ = std::move(order);
    sorted_ = true;
  }

  /// Sorts `keys`, one below 2^bits for each arrival, and puts the arrivals in that order.
  void sortArrivals(Buffer<u64>& keys, int bits) { orderArrivals(sortedOrder(runtime_->device, keys, bits)); }

  void backward(void* items, const void* answers, i64 rowBytes) const;

  /// As `forward`, for rows that are already in `sendOrder()`. Each copy is freed as soon as there is a next.
  template <class T>
  Buffer<T> forwardSorted(Buffer<T> rows, i64 width = 1) const {
    for (const DirectExchange& hop : hops_) {
      if (&hop != &hops_.front()) rows = gather(runtime_->device, rows.data(), hop.sendOrder(), width);
      rows = hop.forwardSorted(rows.data(), width);
    }
    return sorted_ ? gather(runtime_->device, rows.data(), arrivalOrder_, width) : std::move(rows);
  }

  template <class T>
  Buffer<T> forward(const T* items, i64 width = 1) const {
    Device& device = runtime_->device;
    if (!hops_.empty()) return forwardSorted(gather(device, items, hops_.front().sendOrder(), width), width);
    return sorted_ ? gather(device, items, arrivalOrder_, width) : copyOf(device, items, sent_ * width);
  }

  template <class T>
  Buffer<T> backward(const T* answers, i64 width = 1) const {
    Buffer<T> items(runtime_->device, sent() * width);
    backward(items.data(), answers, width * sizeof(T));
    return items;
  }

 private:
  ExchangePlan(const Runtime& runtime, i64 count) : runtime_(&runtime), sent_(count) {}

  const Runtime* runtime_;
  i64 sent_;
  std::vector<DirectExchange> hops_;  ///< None, one, or two with a relay.
  Buffer<u32> arrivalOrder_;
  bool sorted_ = false;
};

/// The rank that holds each of `count` items, where rank r has those from `offsets[r]` on.
Buffer<u32> ranksHolding(Device& device, const std::vector<i64>& offsets, const i64* items, i64 count);

}  // namespace kith::KITH_BACKEND
