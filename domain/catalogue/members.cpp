#include "domain/catalogue/members.hpp"

namespace kith::KITH_BACKEND {

Members indexMembers(const Runtime& runtime, Records records, const MemberLayout& layout) {
  const Buffer<u64>& words = records.words;
  const auto groupAt = [&](i64 word) { return words.empty() ? 0 : words.read(word) >> layout.typeBits; };
  const u64 first = groupAt(0);
  const u64 last = groupAt(words.size() - layout.width);
  Buffer<u32> groups = tabulate<u32>(runtime.device, records.count(), [=, at = words.data()] KITH_DEVICE(i64 member) {
    return (at[member * layout.width] >> layout.typeBits) - first;
  });
  return {{runtime, std::move(groups), first, last}, std::move(records), layout};
}

}  // namespace kith::KITH_BACKEND
