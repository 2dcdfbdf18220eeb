#include "domain/exchange/sample_sort.hpp"

#include <algorithm>

#include "src/device/hashing.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr i64 kSamplesPerRank = 128;

/// No rank sorts the samples of many more ranks than this.
constexpr i64 kPartsAtOnce = 32;

/// A record's key and, to tell equal keys apart, its index when the ranks' records are laid end to end.
struct SortKey {
  u64 words[Records::kKeyWords + 1];

  KITH_HOST_DEVICE bool operator<(const SortKey& other) const {
    for (int word = 0; word <= Records::kKeyWords; ++word) {
      if (words[word] != other.words[word]) return words[word] < other.words[word];
    }
    return false;
  }
};

struct StoredRecords {
  const u64* words;
  int width;

  KITH_DEVICE u64 key(i64 item, int word) const { return words[item * width + word]; }
};

struct SortKeys {
  StoredRecords records;
  int bits[Records::kKeyWords];
  i64 first;

  KITH_DEVICE SortKey operator()(i64 item) const {
    SortKey key{};
    for (int word = 0; word < Records::kKeyWords; ++word)
      key.words[word] = bits[word] > 0 ? records.key(item, word) : 0;
    key.words[Records::kKeyWords] = first + item;
    return key;
  }
};

/// This rank's items in a sample of about `size` of `total`, of which it has `count` from `first` on.
std::vector<u32> pickSample(i64 first, i64 count, i64 total, i64 size) {
  const i64 stride = divideUp(total, size);
  std::vector<u32> picks;
  for (i64 run = first / stride; run * stride < first + count; ++run) {
    const i64 pick = lesser(sampledItem(run, stride), total - 1) - first;
    if (pick >= 0 && pick < count) picks.push_back(pick);
  }
  return picks;
}

/// The first key of each of `parts` equal parts of the ranks' samples, but for the first part. A large sample is first
/// cut into a few buckets, by the same method, and each bucket is sorted on one rank.
// NOLINTNEXTLINE(misc-no-recursion)
std::vector<SortKey> chooseSplitters(const Runtime& runtime, std::vector<SortKey> sample, i64 parts) {
  comm::Communicator& comm = runtime.comm;
  if (parts <= kPartsAtOnce) {
    sample = comm.allGatherUneven<SortKey>(sample);
    std::sort(sample.begin(), sample.end());
    std::vector<SortKey> splitters;
    for (i64 part = 1; part < parts; ++part) splitters.push_back(sample[sample.size() * part / parts]);
    return splitters;
  }

  const i64 buckets = divideUp(parts, kPartsAtOnce);
  std::vector<i64> offsets = comm.offsets(std::ssize(sample));
  const i64 total = offsets.back();
  std::vector<SortKey> fewer;
  for (const u32 pick : pickSample(offsets[comm.rank()], std::ssize(sample), total, buckets * kSamplesPerRank)) {
    fewer.push_back(sample[pick]);
  }
  const std::vector<SortKey> coarse = chooseSplitters(runtime, std::move(fewer), buckets);
  std::vector<u32> sorters;
  sorters.reserve(sample.size());
  for (const SortKey& key : sample) {
    sorters.push_back((std::upper_bound(coarse.begin(), coarse.end(), key) - coarse.begin()) * comm.size() / buckets);
  }
  const ExchangePlan plan(runtime, {runtime.device, sorters}, Relay::always);
  sample = plan.forward(Buffer<SortKey>(runtime.device, sample).data()).download();
  std::sort(sample.begin(), sample.end());
  offsets = comm.offsets(std::ssize(sample));
  std::vector<SortKey> splitters;
  for (i64 part = 1; part < parts; ++part) {
    const i64 at = total * part / parts - offsets[comm.rank()];
    if (at >= 0 && at < std::ssize(sample)) splitters.push_back(sample[at]);
  }
  return comm.allGatherUneven<SortKey>(splitters);
}

std::vector<SortKey> sampleKeys(const Runtime& runtime, const SortKeys& keys, i64 count, i64 total) {
  const Buffer<u32> picks(runtime.device, pickSample(keys.first, count, total, runtime.comm.size() * kSamplesPerRank));
  const auto keyOf = [keys, at = picks.data()] KITH_DEVICE(i64 i) -> SortKey { return keys(at[i]); };
  return tabulate<SortKey>(runtime.device, picks.size(), keyOf).download();
}

/// Sends each record to the rank whose block it belongs in. Collective.
ExchangePlan planBlocks(const Runtime& runtime, const Records& records, const Records::KeyBits& bits) {
  Device& device = runtime.device;
  const std::vector<i64> offsets = runtime.comm.offsets(records.count());
  if (runtime.comm.size() == 1 || offsets.back() == 0) return ExchangePlan::identity(runtime, records.count());

  const SortKeys keys{{records.words.data(), records.width}, {bits[0], bits[1], bits[2]}, offsets[runtime.comm.rank()]};
  const Buffer<SortKey> splitters(
      device,
      chooseSplitters(runtime, sampleKeys(runtime, keys, records.count(), offsets.back()), runtime.comm.size()));
  const auto destination = [keys, at = splitters.data(), count = splitters.size()] KITH_DEVICE(i64 i) {
    const SortKey key = keys(i);
    return firstWhere(count, [&](i64 splitter) { return key < at[splitter]; });
  };
  return {runtime, tabulate<u32>(device, records.count(), destination)};
}

}  // namespace

Buffer<u64> Records::column(Device& device, int word) const {
  return tabulate<u64>(device, count(), [all = StoredRecords{words.data(), width}, word] KITH_DEVICE(i64 i) {
    return all.key(i, word);
  });
}

ExchangePlan planSort(const Runtime& runtime, Records& records, const Records::KeyBits& bits) {
  Device& device = runtime.device;
  ExchangePlan plan = planBlocks(runtime, records, bits);
  if (!plan.isIdentity()) records.words = plan.forward(records.words.data(), records.width);
  Buffer<u32> order = sequence(device, records.count());
  sortByKeys(device, order, StoredRecords{records.words.data(), records.width}, bits);
  records.words = gather(device, records.words.data(), order, records.width);
  plan.orderArrivals(std::move(order));
  return plan;
}

}  // namespace kith::KITH_BACKEND
