// Items that are sorted by group and cut into consecutive blocks, one for each rank. Only a rank's first and last group
// can have items elsewhere, so work on every group is one local pass and a few small messages.
#pragma once

#include <algorithm>

#include "domain/runtime/runtime.hpp"
#include "src/device/executor.hpp"

namespace kith::KITH_BACKEND {

/// This rank's block of such items. It *sees* the groups of its items, and *owns* those that start among them. A group
/// that has items on several ranks is *shared*.
struct Grouping {
  /// `numbers` count the groups of this rank's items from 0. The keys of its first and last group tell them from the
  /// other ranks' groups. Collective.
  Grouping(const Runtime& shared, Buffer<u32> numbers, u64 firstKey, u64 lastKey);

  /// From a key for each item, which is the same within a group and differs between groups. Collective.
  static Grouping byKey(const Runtime& runtime, const Buffer<u64>& keys);

  i64 count() const { return groups.size(); }
  i64 owned() const { return seen - continued; }

  /// The shared ones among the groups that this rank sees: at most two.
  std::vector<i64> shared() const;

  const Runtime& runtime;
  Buffer<u32> groups;  ///< Of each item, from 0 on this rank.
  i64 firstSeen = -1;  ///< The number of this rank's first group among all groups that have items.
  i64 seen = 0;
  i64 total = 0;       ///< Groups on all ranks.
  i64 continued = 0;   ///< 1 if the first group starts on an earlier rank.
  int firstOwner = 0;  ///< The rank on which the first group starts...
  int lastHolder = 0;  ///< ...and that on which the last one ends.
};

/// Where each group lies in a list of items, on this rank and when the ranks' lists are laid end to end.
struct RangesView {
  const i64* begins;  ///< For each group that this rank sees, and then the length of its list.
  i64 seen;
  i64 offset;  ///< Of this rank's list.
  i64 before;  ///< Items of its first group on earlier ranks...
  i64 after;   ///< ...and of its last group on later ones.

  KITH_DEVICE i64 sizeHere(i64 group) const { return begins[group + 1] - begins[group]; }
  KITH_DEVICE i64 earlier(i64 group) const { return group == 0 ? before : 0; }
  KITH_DEVICE i64 first(i64 group) const { return offset + begins[group] - earlier(group); }
  KITH_DEVICE i64 size(i64 group) const { return earlier(group) + sizeHere(group) + (group + 1 == seen ? after : 0); }
};

struct Ranges {
  /// Of all items. Collective.
  explicit Ranges(const Grouping& grouping) : Ranges(grouping, grouping.groups.data(), nullptr, grouping.count()) {}

  /// Of some `items`, which go by group. Collective.
  Ranges(const Grouping& grouping, const Buffer<u32>& items)
      : Ranges(grouping, grouping.groups.data(), items.data(), items.size()) {}

  Buffer<i64> begins;
  std::vector<i64> offsets;  ///< Of each rank's list, and then the total.
  RangesView view;

 private:
  Ranges(const Grouping& grouping, const u32* groups, const u32* items, i64 count);
};

template <class T>
std::vector<T> download(Device& device, const T* from, i64 count) {
  std::vector<T> values(count);
  if (count > 0) device.copy(values.data(), from, count * sizeof(T));
  return values;
}

/// Lets the ranks that share a group settle something. Each gives `write(group)`, a vector of `T`, to the group's
/// owner. There `decide(letters)` turns the letters, which are in order of rank, into replies. Each rank then calls
/// `read(group, reply)`. Collective.
template <class T, class Write, class Decide, class Read>
void consult(const Grouping& grouping, Write write, Decide decide, Read read) {
  comm::Communicator& comm = grouping.runtime.comm;
  if (comm.size() == 1) return;
  comm::Mail<T> mail;
  if (grouping.continued != 0) mail[grouping.firstOwner] = write(i64{0});
  mail = comm.deliver(mail);
  if (!mail.empty()) {
    std::vector<std::vector<T>> letters{write(grouping.seen - 1)};
    for (auto& [rank, letter] : mail) letters.push_back(std::move(letter));
    decide(letters);
    auto reply = letters.begin();
    read(grouping.seen - 1, *reply);
    for (auto& [rank, letter] : mail) letter = std::move(*++reply);
  }
  for (auto& [rank, reply] : comm.deliver(mail)) read(i64{0}, reply);
}

/// Decides for `consult` that every rank gets all letters, end to end.
struct Concatenate {
  template <class T>
  void operator()(std::vector<std::vector<T>>& letters) const {
    std::vector<T> all;
    for (const std::vector<T>& letter : letters) all.insert(all.end(), letter.begin(), letter.end());
    for (std::vector<T>& letter : letters) letter = all;
  }
};

/// Decides that every rank gets the sum of the letters, value by value. They are numbers or accumulators.
struct AddUp {
  template <class T>
  void operator()(std::vector<std::vector<T>>& letters) const {
    std::vector<T> sums(letters.front().size());
    for (const std::vector<T>& letter : letters) {
      for (std::size_t i = 0; i < sums.size(); ++i) {
        if constexpr (std::is_arithmetic_v<T>) {
          sums[i] += letter[i];
        } else {
          sums[i].add(letter[i]);
        }
      }
    }
    for (std::vector<T>& letter : letters) letter = sums;
  }
};

/// Replaces the row of each shared group, in `rows` of `columns` values, by what `decide` makes of all ranks' rows.
/// Collective.
template <class T, class Decide>
void combineRows(const Grouping& grouping, T* rows, i64 columns, Decide decide) {
  Device& device = grouping.runtime.device;
  consult<T>(
      grouping, [&](i64 group) { return download(device, rows + group * columns, columns); }, decide,
      [&](i64 group, const std::vector<T>& row) {
        device.copy(rows + group * columns, row.data(), columns * sizeof(T));
      });
}

}  // namespace kith::KITH_BACKEND
