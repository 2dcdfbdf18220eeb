#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace kith {

/// Settles a code that describes an array, such as its type, among the ranks. Those whose arrays hold values must
/// agree, and those with empty arrays follow them. If all are empty, the highest code wins.
struct Agreement {
  static constexpr std::size_t kMaxima = 2;

  /// Appends this rank's `kMaxima` values for a vote.
  static void propose(std::vector<std::int64_t>& maxima, int code, bool holdsValues) {
    maxima.insert(maxima.end(), {holdsValues ? kHeld + code : code, holdsValues ? -std::int64_t{code} : -kHeld});
  }

  /// Reads the first `kMaxima` values, after the vote.
  static Agreement read(std::span<const std::int64_t> maxima) {
    const bool held = maxima[0] > kHeld / 2;
    const auto highest = static_cast<int>(held ? maxima[0] - kHeld : maxima[0]);
    return {highest, held ? static_cast<int>(-maxima[1]) : highest};
  }

  bool holds() const { return code == lowest; }

  int code;
  int lowest;  ///< Differs from `code` if the ranks that hold values disagree.

 private:
  static constexpr std::int64_t kHeld = std::int64_t{1} << 40;  ///< Puts the codes of those ranks above all others.
};

}  // namespace kith
