#pragma once

#include <array>

namespace kith::cpu {

/// A value for each lane, and where a team is to put some of them side by side.
template <class T>
struct LaneCopy {
  const T* from;
  T* to;
};

template <class T>
LaneCopy(const T*, T*) -> LaneCopy<T>;

inline constexpr int kPackedWords = 8;

/// For each mask of the `Values` in a vector of 32-bit words, the order of the words that puts those values first.
/// It is static because GCC exports variable templates whatever the visibility.
template <int Values>
alignas(64) static constexpr auto kPackings = [] {
  std::array<std::array<int, kPackedWords>, 1 << Values> orders{};
  for (int mask = 0; mask < 1 << Values; ++mask) {
    for (int word = 0, place = 0; word < kPackedWords; ++word) {
      if ((mask >> (word * Values / kPackedWords) & 1) != 0) orders[mask][place++] = word;
    }
  }
  return orders;
}();

}  // namespace kith::cpu
