#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace kith::cli {

/// SplitMix64, started from a hash of the seed and the stream's number.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed) ^ stream)) {}

  /// Passes over `count` draws at once.
  Random& skip(std::uint64_t count) {
    state_ += count * 0x9e3779b97f4a7c15U;
    return *this;
  }

  std::uint64_t bits() { return mix(skip(1).state_); }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t state_;
};

}  // namespace kith::cli
