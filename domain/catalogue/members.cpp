#include "domain/catalogue/members.hpp"

#include <algorithm>

namespace kith::KITH_BACKEND {

Members indexMembers(const Runtime& runtime, Records records, const MemberLayout& layout) {
  Members members{runtime, std::move(records), layout};
  const Buffer<u64>& words = members.records.words;
  const auto groupAt = [&](i64 word) {
    return words.empty() ? -1 : static_cast<i64>(words.read(word) >> layout.typeBits);
  };
  const i64 first = members.firstSeen = groupAt(0);
  const i64 last = groupAt(words.size() - layout.width);
  const std::vector<i64> lasts = runtime.comm.allGather<i64>({&last, 1});
  if (words.empty()) return members;

  const auto earlier = lasts.begin() + runtime.comm.rank();
  members.seen = last - first + 1;
  members.firstOwner = static_cast<int>(std::find(lasts.begin(), earlier, first) - lasts.begin());
  members.continued = members.firstOwner < runtime.comm.rank() ? 1 : 0;
  members.groups = tabulate<u32>(runtime.device, members.count(), [=, at = words.data()] KITH_DEVICE(i64 member) {
    return (at[member * layout.width] >> layout.typeBits) - first;
  });
  return members;
}

}  // namespace kith::KITH_BACKEND
