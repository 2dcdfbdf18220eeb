// The primitives that are built from the others.
#include "src/device/executor.hpp"

namespace kith::KITH_BACKEND {

Buffer<u32> sequence(Device& device, i64 count) {
  return tabulate<u32>(device, count, [] KITH_DEVICE(i64 i) { return static_cast<u32>(i); });
}

Buffer<i64> sequenceFrom(Device& device, i64 first, i64 count) {
  return tabulate<i64>(device, count, [=] KITH_DEVICE(i64 i) { return first + i; });
}

Buffer<u32> selectFlagged(Device& device, const Buffer<u8>& flags) {
  const i64 wordCount = flags.size() / 8;
  const auto* words = reinterpret_cast<const u64*>(flags.data());
  auto offsets =
      tabulate<i64>(device, wordCount + 1, [=] KITH_DEVICE(i64 i) { return i < wordCount ? countBits(words[i]) : 0; });
  Buffer<u32> selected(device, scanCounts(device, offsets));
  if (selected.empty()) return selected;
  forEach(device, wordCount, [words, starts = offsets.data(), out = selected.data()] KITH_DEVICE(i64 i) {
    i64 next = starts[i];
    u32 item = 8 * i;
    for (u64 word = words[i]; word != 0; word >>= 8, ++item) {
      if (word & 1) out[next++] = item;
    }
  });
  return selected;
}

Buffer<u32> runStarts(Device& device, const Buffer<u64>& values) {
  return select(device, values.size(),
                [at = values.data()] KITH_DEVICE(i64 i) { return i == 0 || at[i] != at[i - 1]; });
}

}  // namespace kith::KITH_BACKEND
