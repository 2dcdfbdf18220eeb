#include "domain/exchange/exchange_plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "domain/input/checks.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// A rank may always exchange directly with this many.
constexpr int kFewRanks = 64;

/// Messages of this many items are limited by bandwidth, and a relay would only send them twice.
constexpr i64 kLongMessage = 4096;

int columnsFor(int ranks) { return static_cast<int>(std::ceil(std::sqrt(ranks))); }

bool relayPays(const Runtime& runtime, const Buffer<u32>& destinations) {
  const int ranks = runtime.comm.size();
  if (ranks <= kFewRanks) return false;
  auto reached = Buffer<u8>::filled(runtime.device, ranks, 0);
  forEach(runtime.device, destinations.size(), [at = destinations.data(), out = reached.data()] KITH_DEVICE(i64 i) {
    if (atomic::load(out + at[i]) == 0) atomic::store(out + at[i], u8{1});
  });
  std::array<i64, 2> totals{std::ranges::count(reached.download(), 1), destinations.size()};
  runtime.comm.vote({{}, totals});
  const auto [messages, items] = totals;
  return messages > i64{ranks} * greater(2 * columnsFor(ranks), kFewRanks / 2) && items < messages * kLongMessage;
}

/// The rank in this one's row and each destination's column. If the last row is too short, the one above stands in.
Buffer<u32> relaysFor(const Runtime& runtime, const Buffer<u32>& destinations) {
  const u32 ranks = runtime.comm.size();
  const u32 columns = columnsFor(runtime.comm.size());
  const u32 rowStart = runtime.comm.rank() / columns * columns;
  return tabulate<u32>(runtime.device, destinations.size(), [=, at = destinations.data()] KITH_DEVICE(i64 i) {
    const u32 relay = rowStart + at[i] % columns;
    return relay < ranks ? relay : relay - columns;
  });
}

}  // namespace

ExchangePlan::ExchangePlan(const Runtime& runtime, Buffer<u32> destinations, Relay relay)
    : ExchangePlan(runtime, destinations.size()) {
  checkItemCount(sent_);
  if (runtime.comm.size() == 1) return;
  if (relay == Relay::always || relayPays(runtime, destinations)) {
    destinations = hops_.emplace_back(runtime, relaysFor(runtime, destinations)).forward(destinations.data());
  }
  hops_.emplace_back(runtime, std::move(destinations));
}

Buffer<GlobalIndex> ExchangePlan::globalIndices(const std::vector<GlobalIndex>& firsts) const {
  Device& device = runtime_->device;
  const u32* const order = arrivalOrder_.data();
  if (hops_.empty()) {
    return tabulate<i64>(
        device, sent_, [order, first = firsts[runtime_->comm.rank()]] KITH_DEVICE(i64 i) { return first + order[i]; });
  }
  const Buffer<u32> items = forwardSorted(copyOf(device, sendOrder(), sent_));
  Buffer<u32> sources = hops_.front().sources();
  if (hops_.size() > 1) sources = hops_.back().forward(sources.data());
  const Buffer<GlobalIndex> firstIndices(device, firsts);
  return tabulate<i64>(device, received(),
                       [order, item = items.data(), source = sources.data(), first = firstIndices.data()]
                       KITH_DEVICE(i64 i) { return first[source[order != nullptr ? order[i] : i]] + item[i]; });
}

void ExchangePlan::backward(void* items, const void* answers, i64 rowBytes) const {
  Device& device = runtime_->device;
  if (hops_.empty()) return device.copyRows({items, answers, sent_, rowBytes, arrivalOrder_.data()});
  Buffer<u8> held(device, arrivalOrder_.size() * rowBytes);
  device.copyRows({held.data(), answers, arrivalOrder_.size(), rowBytes, arrivalOrder_.data()});
  if (sorted_) answers = held.data();
  if (hops_.size() > 1) {
    held = hops_.back().backward(static_cast<const u8*>(answers), rowBytes);
    answers = held.data();
  }
  hops_.front().backward(items, answers, rowBytes);
}

Buffer<u32> ranksHolding(Device& device, const std::vector<i64>& offsets, const i64* items, i64 count) {
  const Buffer<i64> starts(device, offsets);
  return tabulate<u32>(device, count, [=, at = starts.data(), ranks = starts.size() - 1] KITH_DEVICE(i64 i) {
    return segmentOf(at, ranks, items[i]);
  });
}

}  // namespace kith::KITH_BACKEND
