#include "domain/catalogue/grouping.hpp"

namespace kith::KITH_BACKEND {
namespace {

Buffer<u32> numberRuns(Device& device, const Buffer<u64>& keys) {
  const i64 count = keys.size();
  Buffer<i64> ended = tabulate<i64>(
      device, count + 1, [count, at = keys.data()] KITH_DEVICE(i64 i) { return i + 1 < count && at[i] != at[i + 1]; });
  scanCounts(device, ended);
  return tabulate<u32>(device, count, [at = ended.data()] KITH_DEVICE(i64 i) { return static_cast<u32>(at[i]); });
}

Buffer<i64> findBegins(Device& device, i64 seen, const u32* groups, const u32* items, i64 count) {
  return tabulate<i64>(device, seen + 1, [=] KITH_DEVICE(i64 group) {
    return firstWhere(count, [&](i64 i) { return groups[items != nullptr ? items[i] : i] >= group; });
  });
}

}  // namespace

Grouping::Grouping(const Runtime& shared, Buffer<u32> numbers, u64 firstKey, u64 lastKey)
    : runtime(shared), groups(std::move(numbers)), seen(groups.empty() ? 0 : groups.read(groups.size() - 1) + 1) {
  struct Block {
    i64 seen;
    u64 firstKey;
    u64 lastKey;
  };
  const Block mine{seen, firstKey, lastKey};
  const std::vector<Block> blocks = runtime.comm.allGather<Block>({&mine, 1});
  const int me = firstOwner = lastHolder = runtime.comm.rank();
  int previous = -1;  // the last rank with items so far...
  int owner = -1;     // ...and the owner of its last group
  bool inMyLast = false;
  for (int rank = 0; rank < runtime.comm.size(); ++rank) {
    const Block& block = blocks[rank];
    if (block.seen == 0) continue;
    const i64 continues = previous >= 0 && blocks[previous].lastKey == block.firstKey ? 1 : 0;
    if (rank == me) {
      firstSeen = total - continues;
      continued = continues;
      if (continues != 0) firstOwner = owner;
    }
    if (inMyLast && continues != 0) lastHolder = rank;
    const bool startsOne = block.seen > continues;
    inMyLast = rank == me || (inMyLast && !startsOne);
    if (startsOne) owner = rank;
    previous = rank;
    total += block.seen - continues;
  }
}

Grouping Grouping::byKey(const Runtime& runtime, const Buffer<u64>& keys) {
  if (keys.empty()) return {runtime, {}, 0, 0};
  return {runtime, numberRuns(runtime.device, keys), keys.read(0), keys.read(keys.size() - 1)};
}

std::vector<i64> Grouping::shared() const {
  std::vector<i64> found;
  if (continued != 0) found.push_back(0);
  if (lastHolder > runtime.comm.rank() && owned() > 0) found.push_back(seen - 1);
  return found;
}

Ranges::Ranges(const Grouping& grouping, const u32* groups, const u32* items, i64 count)
    : begins(findBegins(grouping.runtime.device, grouping.seen, groups, items, count)),
      offsets{0},
      view{begins.data(), grouping.seen, 0, 0, 0} {
  comm::Communicator& comm = grouping.runtime.comm;
  struct Counts {
    i64 all;
    i64 ofFirst;
    i64 ofLast;
  };
  const Counts mine{count, grouping.continued != 0 ? begins.read(1) : 0,
                    grouping.lastHolder > comm.rank() ? count - begins.read(grouping.seen - 1) : 0};
  const std::vector<Counts> counts = comm.allGather<Counts>({&mine, 1});
  for (const Counts& ofRank : counts) offsets.push_back(offsets.back() + ofRank.all);
  view.offset = offsets[comm.rank()];
  for (int rank = grouping.firstOwner; rank < comm.rank(); ++rank) view.before += counts[rank].ofLast;
  for (int rank = comm.rank() + 1; rank <= grouping.lastHolder; ++rank) view.after += counts[rank].ofFirst;
}

}  // namespace kith::KITH_BACKEND
