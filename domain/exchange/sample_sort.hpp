// A sample sort of records that are spread over the ranks.
#pragma once

#include <array>

#include "domain/exchange/exchange_plan.hpp"

namespace kith::KITH_BACKEND {

/// Rows of 64-bit words, which sort by their first few.
struct Records {
  static constexpr int kKeyWords = 3;
  /// How many bits of each leading word are in use; 0 leaves the word out of the order.
  using KeyBits = std::array<int, kKeyWords>;

  i64 count() const { return words.size() / width; }

  /// One word of every record.
  Buffer<u64> column(Device& device, int word) const;

  Buffer<u64> words;
  int width = 1;
};

/// Sorts `order` by one word of its items' keys. Stable.
template <class Key, class Source>
void sortByWord(Device& device, Buffer<u32>& order, const Source& source, int word, int bits) {
  Buffer<Key> keys = tabulate<Key>(device, order.size(), [source, word, at = order.data()] KITH_DEVICE(i64 i) {
    return static_cast<Key>(source.key(at[i], word));
  });
  sortPairs(device, keys, order, bits);
}

/// Sorts `items` by their keys. `source.key(item, word)` gives one of an item's leading words. Stable.
template <class Source>
void sortByKeys(Device& device, Buffer<u32>& items, const Source& source, const Records::KeyBits& bits) {
  for (int word = Records::kKeyWords - 1; word >= 0; --word) {
    if (bits[word] > 32) {
      sortByWord<u64>(device, items, source, word, bits[word]);
    } else if (bits[word] > 0) {
      sortByWord<u32>(device, items, source, word, bits[word]);
    }
  }
}

/// The records of `items`, in order. `source.write(item, row)` makes one after the sort, so that it is written only
/// once.
template <class Source>
Records sortLocally(Device& device, Buffer<u32> items, const Source& source, int width, const Records::KeyBits& bits) {
  sortByKeys(device, items, source, bits);
  Records records{{device, items.size() * width}, width};
  forEach(device, items.size(), [source, width, at = items.data(), out = records.words.data()] KITH_DEVICE(i64 i) {
    source.write(at[i], out + i * width);
  });
  return records;
}

/// Sorts the records of all ranks, and leaves each rank a consecutive block of them. Blocks are of about equal size
/// even if keys repeat, and equal keys keep their order. Returns the plan that takes other values the same way.
/// Collective.
ExchangePlan planSort(const Runtime& runtime, Records& records, const Records::KeyBits& bits);

/// The same, for records that each rank has sorted already.
inline Records mergeOverRanks(const Runtime& runtime, Records sorted, const Records::KeyBits& bits) {
  if (runtime.comm.size() > 1) planSort(runtime, sorted, bits);
  return sorted;
}

}  // namespace kith::KITH_BACKEND
