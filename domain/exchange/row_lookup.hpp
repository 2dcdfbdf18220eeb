// Reads rows of an array that is cut into consecutive blocks, one for each rank.
#pragma once

#include "domain/exchange/exchange_plan.hpp"
#include "domain/exchange/keys.hpp"

namespace kith::KITH_BACKEND {

/// The distinct `rows` that are neither negative nor among the `count` from `first` on, ascending.
inline Buffer<u64> rowsElsewhere(Device& device, const Buffer<i64>& rows, i64 first, i64 count, int bits) {
  Buffer<u32> elsewhere = select(device, rows.size(), [=, at = rows.data()] KITH_DEVICE(i64 i) {
    return at[i] >= 0 && (at[i] < first || at[i] >= first + count);
  });
  Buffer<u64> sorted = gather(device, asUnsigned(rows.data()), elsewhere);
  sortPairs(device, sorted, elsewhere, bits);
  return gather(device, sorted.data(), runStarts(device, sorted));
}

/// The value in each of `rows`, or `missing` where that is negative. Rank r has the rows from `offsets[r]` on, in its
/// `values`. No rank asks for a row twice, so a row that many need does not swamp its holder. Collective.
template <class T>
Buffer<T> lookUpRows(const Runtime& runtime, const std::vector<i64>& offsets, const T* values, const Buffer<i64>& rows,
                     T missing = {}) {
  Device& device = runtime.device;
  const i64 first = offsets[runtime.comm.rank()];
  const i64 count = offsets[runtime.comm.rank() + 1] - first;
  Buffer<u64> asked;
  Buffer<T> answers;
  if (runtime.comm.size() > 1) {
    asked = rowsElsewhere(device, rows, first, count, bitWidth(offsets.back()));
    const ExchangePlan plan(runtime, ranksHolding(device, offsets, asSigned(asked.data()), asked.size()));
    const Buffer<u64> arrived = plan.forward(asked.data());
    const auto answer = [=, row = arrived.data()] KITH_DEVICE(i64 i) -> T { return values[row[i] - first]; };
    answers = plan.backward(tabulate<T>(device, arrived.size(), answer).data());
  }
  return tabulate<T>(device, rows.size(),
                     [=, at = rows.data(), keys = asked.data(), size = asked.size(), found = answers.data()]
                     KITH_DEVICE(i64 i) -> T {
                       if (at[i] < 0) return missing;
                       if (at[i] >= first && at[i] < first + count) return values[at[i] - first];
                       return found[findSorted(keys, size, static_cast<u64>(at[i]))];
                     });
}

}  // namespace kith::KITH_BACKEND
