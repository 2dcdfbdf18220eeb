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

struct RowRange {
  i64 first;
  i64 count;
};

/// The values in some `ranges` of rows, which ascend, end to end. Collective.
template <class T>
Buffer<T> lookUpRanges(const Runtime& runtime, const std::vector<i64>& offsets, const T* values,
                       const std::vector<RowRange>& ranges) {
  Device& device = runtime.device;
  std::vector<RowRange> pieces;  // counted from the start of their holder's block
  std::vector<u32> holders;
  for (const RowRange& range : ranges) {
    for (i64 row = range.first; row < range.first + range.count; row += pieces.back().count) {
      const i64 rank = holders.emplace_back(segmentOf(offsets.data(), runtime.comm.size(), row));
      pieces.push_back({row - offsets[rank], lesser(offsets[rank + 1], range.first + range.count) - row});
    }
  }
  const DirectExchange exchange(runtime, {device, holders});
  const Buffer<RowRange> asked = exchange.forward(Buffer<RowRange>(device, pieces).data());
  const RowRange* const piece = asked.data();
  const i64 count = asked.size();
  Buffer<i64> starts =
      tabulate<i64>(device, count + 1, [=] KITH_DEVICE(i64 i) -> i64 { return i < count ? piece[i].count : 0; });
  const i64 total = scanCounts(device, starts);
  const Buffer<T> answers = tabulate<T>(device, total, [=, start = starts.data()] KITH_DEVICE(i64 entry) -> T {
    const i64 i = segmentOf(start, count, entry);
    return values[piece[i].first + entry - start[i]];
  });
  const ListReturn back(exchange, starts);
  Buffer<T> found(device, back.received());
  back.send({{{found.data(), answers.data(), i64{sizeof(T)}}}});
  return found;
}

}  // namespace kith::KITH_BACKEND
