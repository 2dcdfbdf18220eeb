// The least of the values that share a key, on one rank and on all.
#pragma once

#include "domain/exchange/exchange_plan.hpp"
#include "domain/exchange/keys.hpp"

namespace kith::KITH_BACKEND {

/// Puts `candidate` in `winner`, which starts as `kNone`, unless the one there is at least as good. That gives an
/// atomic minimum of values of any size, which `isBetter(a, b)` compares.
template <class IsBetter>
KITH_DEVICE void elect(u32* winner, u32 candidate, IsBetter isBetter) {
  for (u32 seen = atomic::load(winner); seen == kNone || isBetter(candidate, seen); seen = atomic::load(winner)) {
    if (atomic::replace(winner, seen, candidate)) return;
  }
}

template <class T>
struct LeastByKey {
  Buffer<i64> keys;  ///< Distinct and ascending.
  Buffer<T> values;
  Buffer<u32> rowOfItem;
};

/// Keys are not negative, and are below 2^bits.
template <class T>
LeastByKey<T> leastByKey(Device& device, const Buffer<i64>& keys, const Buffer<T>& values, int bits) {
  Buffer<u64> sorted = copyOf(device, asUnsigned(keys.data()), keys.size());
  sortedOrder(device, sorted, bits);
  LeastByKey<T> least{gather(device, asSigned(sorted.data()), runStarts(device, sorted))};
  const i64 rows = least.keys.size();
  const i64* const distinct = least.keys.data();
  const T* const value = values.data();
  auto winners = Buffer<u32>::filled(device, rows, 0xff);
  least.rowOfItem =
      tabulate<u32>(device, keys.size(), [=, key = keys.data(), winner = winners.data()] KITH_DEVICE(i64 item) -> u32 {
        const u32 row = findSorted(distinct, rows, key[item]);
        elect(winner + row, item, [&](u32 a, u32 b) { return value[a] < value[b]; });
        return row;
      });
  least.values = gather(device, value, winners);
  return least;
}

/// For each item, the least value that any rank has for its key. Collective.
template <class T>
Buffer<T> leastOverRanks(const Runtime& runtime, const Buffer<i64>& keys, const Buffer<T>& values, int bits) {
  Device& device = runtime.device;
  const LeastByKey<T> here = leastByKey(device, keys, values, bits);
  const ExchangePlan plan(runtime, ranksByHash(runtime, here.keys.data(), here.keys.size()));
  const Buffer<i64> arrived = plan.forward(here.keys.data());
  const LeastByKey<T> all = leastByKey(device, arrived, plan.forward(here.values.data()), bits);
  return gather(device, plan.backward(gather(device, all.values.data(), all.rowOfItem).data()).data(), here.rowOfItem);
}

}  // namespace kith::KITH_BACKEND
