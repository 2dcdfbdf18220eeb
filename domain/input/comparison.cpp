#include "domain/input/comparison.hpp"

#include "src/device/executor.hpp"

namespace kith::KITH_BACKEND {

bool sameWords(Device& device, const u32* one, const u32* other, i64 count) {
  const auto difference = [=] KITH_DEVICE(i64 i) -> u32 { return one[i] ^ other[i]; };
  return reduce(device, count, u32{0}, difference, Most{}) == 0;
}

}  // namespace kith::KITH_BACKEND
