#include "domain/runtime/rounds.hpp"

namespace kith {
namespace {

struct Range {
  i64 begin;
  i64 end;

  i64 size() const { return end - begin; }
  Range part(i64 i, i64 parts) const { return {begin + size() * i / parts, begin + size() * (i + 1) / parts}; }
};

/// Works on the `items` of `ranks`. Once no rank has more than one item to split, the ranks are split and take turns.
// NOLINTNEXTLINE(misc-no-recursion)
void divide(const Runtime& runtime, Range items, Range ranks, const std::function<RoundResult(i64, i64)>& work) {
  const int me = runtime.comm.rank();
  if (me < ranks.begin || me >= ranks.end) items.end = items.begin;
  const RoundResult result = work(items.begin, items.end);
  if (result.isDone()) return;
  const i64 longest = runtime.comm.max(items.size());
  // A quarter more parts than were asked for, since some will be heavier than the mean.
  const i64 parts = lesser(result.parts + result.parts / 4, longest > 1 ? longest : ranks.size());
  for (i64 part = 0; part < parts; ++part) {
    divide(runtime, longest > 1 ? items.part(part, parts) : items, longest > 1 ? ranks : ranks.part(part, parts), work);
  }
}

}  // namespace

void inRounds(const Runtime& runtime, i64 count, const std::function<RoundResult(i64, i64)>& work) {
  divide(runtime, {0, count}, {0, runtime.comm.size()}, work);
}

}  // namespace kith
