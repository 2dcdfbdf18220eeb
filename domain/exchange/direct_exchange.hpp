#pragma once

#include "domain/runtime/runtime.hpp"
#include "src/device/executor.hpp"

namespace kith::KITH_BACKEND {

/// One array of an exchange. Both ends are in executor memory, and rows are a multiple of 4 bytes.
struct Cargo {
  void* to;
  const void* from;
  i64 rowBytes;
};

/// The consecutive rows that go to one rank, or come from it.
struct Segment {
  int rank;
  i64 begin;
  i64 end;
};

using Segments = std::vector<Segment>;

/// Sends each of a rank's items straight to some rank (`forward`), and one answer for each back (`backward`). A rank
/// hears only from those that have something for it. Arrivals are ordered by source rank, and then as on their source.
/// The constructor and every call that moves data are collective.
class DirectExchange {
 public:
  /// Item i goes to rank `destinations[i]`. The `votes` share the message that announces the items.
  DirectExchange(const Runtime& runtime, Buffer<u32> destinations, comm::Votes votes = {});

  i64 sent() const { return sendOrder_.size(); }
  i64 received() const { return incoming_.empty() ? 0 : incoming_.back().end; }

  /// The items in the order in which they are sent, which is by rank.
  const Buffer<u32>& sendOrder() const { return sendOrder_; }

  /// The rank that each arrival came from.
  Buffer<u32> sources() const;

  /// Moves several arrays at once, whose items are in `sendOrder()`.
  void forwardSorted(std::span<const Cargo> cargo) const;

  void backward(void* items, const void* answers, i64 rowBytes) const;

  template <class T>
  Buffer<T> forwardSorted(const T* items, i64 width = 1) const {
    Buffer<T> arrivals(runtime_->device, received() * width);
    forwardSorted({{{arrivals.data(), items, width * i64{sizeof(T)}}}});
    return arrivals;
  }

  template <class T>
  Buffer<T> forward(const T* items, i64 width = 1) const {
    return forwardSorted(gather(runtime_->device, items, sendOrder_, width).data(), width);
  }

  template <class T>
  Buffer<T> backward(const T* answers, i64 width = 1) const {
    Buffer<T> items(runtime_->device, sent() * width);
    backward(items.data(), answers, width * sizeof(T));
    return items;
  }

 private:
  friend class ListReturn;

  const Runtime* runtime_;
  Buffer<u32> sendOrder_;
  Segments outgoing_;
  Segments incoming_;
};

/// Answers each arrival of an exchange with a list of any length. Every call is collective.
class ListReturn {
 public:
  /// The list for arrival i is the entries from `offsets[i]` to `offsets[i + 1]`.
  ListReturn(const DirectExchange& exchange, const Buffer<i64>& offsets);

  /// Where the list for each item starts among the entries that come back, in send order, and then their total.
  const i64* starts() const { return starts_.data(); }
  i64 received() const { return received_; }

  /// Moves several arrays at once, with a row for each entry.
  void send(std::span<const Cargo> cargo) const;

 private:
  const Runtime& runtime_;
  Buffer<i64> starts_;
  i64 received_ = 0;
  Segments outgoing_;
  Segments incoming_;
};

}  // namespace kith::KITH_BACKEND
