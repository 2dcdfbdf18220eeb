#include "domain/range/pair_sums.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/require.hpp"

namespace kith {
namespace {

/// An integer in base 2^32, lowest digit first. Digits have room to be added before they are carried.
constexpr int kDigits = 7;
using Digits = std::array<i64, kDigits>;

/// Leaves every digit but the last in [0, 2^32).
void carry(Digits& digits) {
  for (int i = 0; i + 1 < kDigits; ++i) {
    digits[i + 1] += digits[i] >> 32;
    digits[i] = static_cast<u32>(digits[i]);
  }
}

void addAt(i64* digits, i128 value) {
  for (int i = 0; i < 3; ++i) digits[i] += static_cast<u32>(value >> (32 * i));
  digits[3] += static_cast<i64>(value >> 96);
}

/// The sum over the ranks of `valueOf(bin)`, for each bin.
template <class ValueOf>
std::vector<Digits> sumBins(comm::Communicator& comm, const std::vector<PairBin>& bins, ValueOf valueOf) {
  std::vector<i64> sums(bins.size() * kDigits);
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    const ProductSum value = valueOf(bins[bin]);
    addAt(&sums[bin * kDigits], value.low);
    addAt(&sums[bin * kDigits + 2], value.high);
  }
  comm.allReduce(sums, comm::Reduction::sum);

  std::vector<Digits> totals(bins.size());
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    std::copy_n(&sums[bin * kDigits], kDigits, totals[bin].begin());
    carry(totals[bin]);
  }
  return totals;
}

}  // namespace

std::vector<i64> countsInBins(comm::Communicator& comm, const std::vector<PairBin>& bins) {
  std::vector<i64> counts;
  for (const Digits& digits : sumBins(comm, bins, [](const PairBin& bin) { return ProductSum{bin.count, 0}; })) {
    require(digits[1] < i64{1} << 31 && std::all_of(
                                            digits.begin() + 2, digits.end(), [](i64 digit) { return digit == 0; }),
            "a bin holds 2^63 pairs or more; use narrower bins");
    counts.push_back(digits[1] << 32 | digits[0]);
  }
  return counts;
}

std::vector<double> weightsInBins(comm::Communicator& comm, const std::vector<PairBin>& bins, int exponent) {
  std::vector<double> weights;
  for (const Digits& digits : sumBins(comm, bins, [](const PairBin& bin) { return bin.weight; })) {
    double value = 0;
    for (int i = kDigits - 1; i >= 0; --i) value = value * 0x1p32 + static_cast<double>(digits[i]);
    weights.push_back(std::ldexp(value, exponent));
  }
  return weights;
}

}  // namespace kith
