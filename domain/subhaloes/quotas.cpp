#include "domain/subhaloes/quotas.hpp"

#include <map>
#include <span>

namespace kith::KITH_BACKEND {
namespace {

constexpr int kDigitBits = 11;

/// A rank's offer to one shared group. The keys before the undecided ones are taken, and those after them are not.
struct Offer {
  Quota quota;
  std::vector<u64> keys;
  std::span<const u64> undecided;
  i64 wanted = 0;  ///< Of all ranks' undecided keys.
};

/// Narrows the undecided keys to those with one value of a digit, by a histogram over all ranks. Collective.
void decideDigit(const Grouping& grouping, std::map<i64, Offer>& offers, int shift) {
  const auto digitOf = [=](u64 key) { return (key & lowBits(kQuotaKeyBits)) >> shift & lowBits(kDigitBits); };
  consult<i64>(
      grouping,
      [&](i64 group) {
        std::vector<i64> histogram(1 << kDigitBits);
        for (const u64 key : offers[group].undecided) ++histogram[digitOf(key)];
        return histogram;
      },
      AddUp{},
      [&](i64 group, const std::vector<i64>& histogram) {
        Offer& offer = offers[group];
        u64 digit = 0;
        while (digit < histogram.size() && histogram[digit] < offer.wanted) offer.wanted -= histogram[digit++];
        // CUDA 12.0 cannot compile std::ranges::equal_range.
        offer.undecided = {std::ranges::lower_bound(offer.undecided, digit, {}, digitOf),
                           std::ranges::upper_bound(offer.undecided, digit, {}, digitOf)};
      });
}

}  // namespace

void divideQuotas(const Grouping& grouping, const u64* keys, Buffer<Quota>& quotas) {
  Device& device = grouping.runtime.device;
  std::map<i64, Offer> offers;
  for (const i64 group : grouping.shared()) {
    Offer& offer = offers[group];
    offer.quota = quotas.read(group);
    offer.undecided = offer.keys = download(device, keys + offer.quota.begin, offer.quota.end - offer.quota.begin);
    offer.wanted = offer.quota.wanted;
  }
  for (int shift = kQuotaKeyBits / kDigitBits * kDigitBits; shift >= 0; shift -= kDigitBits) {
    decideDigit(grouping, offers, shift);
  }
  consult<i64>(
      grouping, [&](i64 group) { return std::vector{std::ssize(offers[group].undecided)}; },
      [](std::vector<std::vector<i64>>& ties) {
        i64 earlier = 0;
        for (std::vector<i64>& count : ties) earlier += std::exchange(count[0], earlier);
      },
      [&](i64 group, const std::vector<i64>& earlier) {
        Offer& offer = offers[group];
        const i64 ties = std::clamp<i64>(offer.wanted - earlier[0], 0, std::ssize(offer.undecided));
        offer.quota.end = offer.quota.begin + (offer.undecided.data() - offer.keys.data()) + ties;
        device.copy(quotas.data() + group, &offer.quota, sizeof(Quota));
      });
}

}  // namespace kith::KITH_BACKEND
