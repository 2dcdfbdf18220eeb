// The members of all listed groups, sorted by group and spread evenly over the ranks. Only a rank's first and last
// group can have members elsewhere, so a sum over every group is one pass and one small message.
#pragma once

#include <algorithm>

#include "domain/catalogue/accumulators.hpp"
#include "domain/exchange/sample_sort.hpp"

namespace kith::KITH_BACKEND {

/// The word at which each field starts in a member's record, or 0 if it is absent. Word 0 holds the group and the type,
/// word 1 the id, and the rest are doubles.
struct MemberLayout {
  static constexpr int kPosition = 2;

  int dimensions = 0;
  int typeBits = 0;
  int mass = 0;
  int velocity = 0;  ///< Never absent, but may have no components. The values follow it.
  int velocities = 0;
  int values = 0;
  int potential = 0;
  int links = 0;  ///< 1 for a linking point and 0 for an attached particle.
  int width = 0;
};

struct MembersView {
  const u64* words;
  const u32* groups;  ///< From 0 on this rank.
  MemberLayout layout;

  KITH_DEVICE u64 word(i64 member, int at) const { return words[member * layout.width + at]; }
  KITH_DEVICE double real(i64 member, int at) const { return bitCast<double>(word(member, at)); }
  KITH_DEVICE int type(i64 member) const { return word(member, 0) & ((1U << layout.typeBits) - 1); }
  KITH_DEVICE u64 id(i64 member) const { return word(member, 1); }
  KITH_DEVICE double position(i64 member, int axis) const { return real(member, MemberLayout::kPosition + axis); }
  KITH_DEVICE double mass(i64 member) const { return layout.mass > 0 ? real(member, layout.mass) : 1; }
};

/// This rank's block of the member list. It *sees* the groups of its members, and *owns* those that start among them.
struct Members {
  i64 count() const { return records.count(); }
  MembersView view() const { return {records.words.data(), groups.data(), layout}; }
  i64 owned() const { return seen - continued; }

  const Runtime& runtime;
  Records records;
  MemberLayout layout;
  Buffer<u32> groups;
  i64 firstSeen = -1;
  i64 seen = 0;
  i64 continued = 0;   ///< 1 if the first group starts on an earlier rank.
  int firstOwner = 0;  ///< That rank.
};

/// From sorted records. Collective.
Members indexMembers(const Runtime& runtime, Records records, const MemberLayout& layout);

template <class Accumulator>
using ResultOf = decltype(Accumulator{}.result());

/// What a pass leaves for the next: the partial sums of each tile's first and last group, which may go on beyond it.
template <class Accumulator>
struct OpenGroups {
  Buffer<u32> groups;
  Buffer<Accumulator> parts;
};

template <class Accumulator>
struct OpenTerm {
  const Accumulator* parts;
  int columns;

  KITH_DEVICE Accumulator operator()(i64 item, int column) const { return parts[item * columns + column]; }
};

/// One pass of a segmented sum over `count` items, with a thread for each column of each tile. `close` says that there
/// is only one tile, and that its groups go on nowhere else.
template <class Accumulator, class Term, class Result>
OpenGroups<Accumulator> foldTiles(Device& device, i64 count, i64 tileSize, int columns, const u32* groups, Term term,
                                  bool close, Result* results) {
  const i64 tiles = divideUp(count, tileSize);
  OpenGroups<Accumulator> open{{device, 2 * tiles}, {device, 2 * tiles * columns}};
  forEach(device, tiles * columns, [=, ends = open.groups.data(), parts = open.parts.data()] KITH_DEVICE(i64 thread) {
    const i64 tile = thread / columns;
    const int column = thread % columns;
    const i64 end = lesser((tile + 1) * tileSize, count);
    const u32 first = groups[tile * tileSize];
    u32 group = first;
    Accumulator* const left = parts + 2 * tile * columns + column;
    Accumulator sum;
    for (i64 item = tile * tileSize; item < end; ++item) {
      if (groups[item] != group) {
        if (group == first && !close) {
          *left = sum;
        } else {
          results[i64{group} * columns + column] = sum.result();
        }
        group = groups[item];
        sum = {};
      }
      sum.add(term(item, column));
    }
    if (close) results[i64{group} * columns + column] = sum.result();
    if (group == first) *left = {};
    left[columns] = sum;
    if (column == 0) ends[2 * tile] = first;
    if (column == 0) ends[2 * tile + 1] = group;
  });
  return open;
}

/// Finishes the sums of this rank's first and last group with the parts that other ranks have. Collective.
template <class Accumulator>
void closeOverRanks(const Members& members, const Buffer<Accumulator>& open, int columns,
                    ResultOf<Accumulator>* results) {
  std::vector<Accumulator> mine = open.download();
  mine.resize(2 * columns);
  comm::Communicator& comm = members.runtime.comm;
  const auto addRow = [&](Accumulator* sums, const Accumulator* parts) {
    for (int column = 0; column < columns; ++column) sums[column].add(parts[column]);
  };
  Accumulator* const ofFirst = mine.data();
  Accumulator* const ofLast = ofFirst + columns;
  if (members.seen == 1) addRow(ofLast, ofFirst);
  Accumulator* const continued = members.seen == 1 ? ofLast : ofFirst;

  // The rank on which a group starts sums its parts, and tells the others.
  comm::Mail<Accumulator> mail;
  if (members.continued != 0) mail[members.firstOwner].assign(continued, continued + columns);
  mail = comm.deliver(mail);
  for (const auto& [rank, parts] : mail) addRow(ofLast, parts.data());
  for (auto& [rank, parts] : mail) parts.assign(ofLast, ofLast + columns);
  for (const auto& [rank, sums] : comm.deliver(mail)) std::ranges::copy(sums, continued);

  std::vector<ResultOf<Accumulator>> rows;
  rows.reserve(mine.size());
  for (const Accumulator& sum : mine) rows.push_back(sum.result());
  Device& device = members.runtime.device;
  const std::size_t rowBytes = columns * sizeof(rows[0]);
  if (members.seen > 1) device.copy(results, rows.data(), rowBytes);
  if (members.seen > 0) device.copy(results + (members.seen - 1) * columns, rows.data() + columns, rowBytes);
}

/// For each group that this rank sees, `columns` results of `term(member, column)` over all its members. Collective.
template <class Accumulator, class Term>
Buffer<ResultOf<Accumulator>> foldGroups(const Members& members, int columns, Term term) {
  constexpr i64 kMembersInATile = 64;
  constexpr i64 kPartsInATile = 16;  // few threads are left by now, so each should be short
  Device& device = members.runtime.device;
  const bool alone = members.runtime.comm.size() == 1;
  Buffer<ResultOf<Accumulator>> results(device, members.seen * columns);
  auto open = foldTiles<Accumulator>(device, members.count(), kMembersInATile, columns, members.groups.data(), term,
                                     alone && members.count() <= kMembersInATile, results.data());
  for (i64 count = open.groups.size(); count > 2; count = open.groups.size()) {
    open = foldTiles<Accumulator>(device, count, kPartsInATile, columns, open.groups.data(),
                                  OpenTerm<Accumulator>{open.parts.data(), columns}, alone && count <= kPartsInATile,
                                  results.data());
  }
  if (!alone) closeOverRanks(members, open.parts, columns, results.data());
  return results;
}

}  // namespace kith::KITH_BACKEND
