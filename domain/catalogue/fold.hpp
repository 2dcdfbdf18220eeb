// Sums over the items of each group.
#pragma once

#include "domain/catalogue/accumulators.hpp"
#include "domain/catalogue/grouping.hpp"

namespace kith::KITH_BACKEND {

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

/// Folds `count` items whose `groups` ascend. Unless it is to `close` them too, it leaves out the first and the last
/// group, and returns their partial sums. Groups without items are left as they are in `results`.
template <class Accumulator, class Term>
Buffer<Accumulator> foldLocally(Device& device, const u32* groups, i64 count, int columns, Term term, bool close,
                                ResultOf<Accumulator>* results) {
  constexpr i64 kItemsInATile = 64;
  constexpr i64 kPartsInATile = 16;  // few threads are left by now, so each should be short
  auto open = foldTiles<Accumulator>(device, count, kItemsInATile, columns, groups, term,
                                     close && count <= kItemsInATile, results);
  for (count = open.groups.size(); count > 2; count = open.groups.size()) {
    open = foldTiles<Accumulator>(device, count, kPartsInATile, columns, open.groups.data(),
                                  OpenTerm<Accumulator>{open.parts.data(), columns}, close && count <= kPartsInATile,
                                  results);
  }
  return std::move(open.parts);
}

/// Finishes the sums of this rank's first and last group with the parts that other ranks have. Collective.
template <class Accumulator>
void closeOverRanks(const Grouping& grouping, const Buffer<Accumulator>& open, int columns,
                    ResultOf<Accumulator>* results) {
  std::vector<Accumulator> ofFirst = open.download();
  ofFirst.resize(2 * columns);
  std::vector<Accumulator> ofLast(ofFirst.begin() + columns, ofFirst.end());
  ofFirst.resize(columns);
  for (int column = 0; column < columns && grouping.seen == 1; ++column) ofLast[column].add(ofFirst[column]);
  const auto sumsOf = [&](i64 group) -> auto& { return group + 1 == grouping.seen ? ofLast : ofFirst; };
  consult<Accumulator>(grouping, sumsOf, AddUp{},
                       [&](i64 group, const std::vector<Accumulator>& sums) { sumsOf(group) = sums; });

  const auto store = [&](i64 group) {
    std::vector<ResultOf<Accumulator>> row;
    row.reserve(columns);
    for (const Accumulator& sum : sumsOf(group)) row.push_back(sum.result());
    grouping.runtime.device.copy(results + group * columns, row.data(), columns * sizeof(row[0]));
  };
  if (grouping.seen > 1) store(0);
  if (grouping.seen > 0) store(grouping.seen - 1);
}

/// For each group that this rank sees, `columns` results of `term(item, column)` over all its items. Collective.
template <class Accumulator, class Term>
Buffer<ResultOf<Accumulator>> foldGroups(const Grouping& grouping, int columns, Term term) {
  Device& device = grouping.runtime.device;
  const bool alone = grouping.runtime.comm.size() == 1;
  Buffer<ResultOf<Accumulator>> results(device, grouping.seen * columns);
  const Buffer<Accumulator> open =
      foldLocally<Accumulator>(device, grouping.groups.data(), grouping.count(), columns, term, alone, results.data());
  if (!alone) closeOverRanks(grouping, open, columns, results.data());
  return results;
}

}  // namespace kith::KITH_BACKEND
