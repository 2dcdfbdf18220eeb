#include "domain/route.hpp"

#include <numeric>

#include "domain/checks.hpp"

namespace kith::KITH_BACKEND {
namespace {

std::vector<i64> offsetsOfSorted(Device& device, const Buffer<u32>& ranks, int rankCount) {
  const auto start = [at = ranks.data(), count = ranks.size()]
      KITH_DEVICE(i64 rank) { return firstWhere(count, [=](i64 i) { return at[i] >= rank; }); };
  return tabulate<i64>(device, rankCount + 1, start).download();
}

std::vector<i64> scaled(std::vector<i64> offsets, i64 factor) {
  for (i64& offset : offsets) offset *= factor;
  return offsets;
}

}  // namespace

Route::Route(const Runtime& runtime, Buffer<u32> destinations) : runtime_(&runtime) {
  const int ranks = runtime.comm.size();
  checkItemCount(destinations.size());
  sendOrder_ = sortedOrder(runtime.device, destinations, bitWidth(ranks - 1));
  staying_ = ranks == 1;
  sendOffsets_ =
      staying_ ? std::vector<i64>{0, sendOrder_.size()} : offsetsOfSorted(runtime.device, destinations, ranks);

  std::vector<i64> counts(ranks);
  for (int rank = 0; rank < ranks; ++rank) counts[rank] = sendOffsets_[rank + 1] - sendOffsets_[rank];
  receiveOffsets_ = runtime.comm.allToAll(counts);
  receiveOffsets_.push_back(0);
  std::exclusive_scan(receiveOffsets_.begin(), receiveOffsets_.end(), receiveOffsets_.begin(), i64{0});
}

Route Route::staying(const Runtime& runtime, i64 count) {
  Route route(runtime);
  route.sendOffsets_.assign(runtime.comm.rank() + 1, 0);
  route.sendOffsets_.resize(runtime.comm.size() + 1, count);
  route.receiveOffsets_ = route.sendOffsets_;
  route.staying_ = true;
  return route;
}

Buffer<u32> Route::sources() const { return ranksHolding(runtime_->device, receiveOffsets_, nullptr, received()); }

void Route::renumber(Buffer<u64>& keys, int bits) {
  arrivalOrder_ = sortedOrder(runtime_->device, keys, bits);
  renumbered_ = true;
}

void Route::forward(void* arrivals, const void* items, i64 rowBytes) const {
  checkItemCount(received());
  move(arrivals, items, rowBytes, true);
}

void Route::backward(void* items, const void* answers, i64 rowBytes) const { move(items, answers, rowBytes, false); }

void Route::move(void* to, const void* from, i64 rowBytes, bool onward) const {
  Device& device = runtime_->device;
  if (isIdentity()) return device.copy(to, from, sent() * rowBytes);

  // Onward: gather, exchange, gather. The way back undoes each step: scatter, exchange, scatter.
  const auto permute = [&](void* out, const void* in, const Buffer<u32>& order) {
    device.copyRows(
        {out, in, order.size(), rowBytes, onward ? nullptr : order.data(), onward ? order.data() : nullptr});
  };
  if (staying_) return permute(to, from, arrivalOrder_);

  const Buffer<u32>& before = onward ? sendOrder_ : arrivalOrder_;
  const Buffer<u32>& after = onward ? arrivalOrder_ : sendOrder_;
  const std::vector<i64> leaving = scaled(onward ? sendOffsets_ : receiveOffsets_, rowBytes);
  const std::vector<i64> coming = scaled(onward ? receiveOffsets_ : sendOffsets_, rowBytes);
  Buffer<u8> outgoing(device, before.size() * rowBytes);
  Buffer<u8> incoming(device, after.size() * rowBytes);
  permute(outgoing.data(), from, before);
  runtime_->transport.exchange(before.empty() ? from : outgoing.data(), leaving, after.empty() ? to : incoming.data(),
                               coming);
  permute(to, incoming.data(), after);

  const int me = runtime_->comm.rank();
  runtime_->ledger.bytesSent += leaving.back() - (leaving[me + 1] - leaving[me]);
  ++runtime_->ledger.exchanges;
}

Buffer<u32> ranksHolding(Device& device, const std::vector<i64>& offsets, const i64* positions, i64 count) {
  const Buffer<i64> starts(device, offsets);
  return tabulate<u32>(device, count, [=, at = starts.data(), ranks = starts.size() - 1] KITH_DEVICE(i64 i) {
    return segmentOf(at, ranks, positions != nullptr ? positions[i] : i);
  });
}

}  // namespace kith::KITH_BACKEND
