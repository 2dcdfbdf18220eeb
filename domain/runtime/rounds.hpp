// Work across ranks is done in rounds, so that no rank needs more than a bounded amount of memory at once.
#pragma once

#include "domain/runtime/runtime.hpp"

namespace kith {

/// Either a round was done, or it was too large and must be split. Every rank must give the same result.
struct RoundResult {
  static RoundResult done() { return {1}; }
  static RoundResult split(i64 parts) { return {parts}; }
  bool isDone() const { return parts <= 1; }

  i64 parts;
};

/// Calls `work(begin, end)` on ranges that cover this rank's `count` items, in order, equally often on every rank, and
/// at least once. A range that `work` splits is tried again in parts. It must not split a single item on a single rank.
/// Collective.
void inRounds(const Runtime& runtime, i64 count, const std::function<RoundResult(i64, i64)>& work);

/// Into how many parts to split `items` that cause `load`, for each to cause at most `most`. One item cannot be split.
inline i64 partsNeeded(i64 load, i64 most, i64 items) { return items > 1 ? divideUp(load, greater<i64>(most, 1)) : 1; }

}  // namespace kith
