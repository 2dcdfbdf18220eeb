// The only file that includes CUB, which is slow to compile.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "src/device/executor.hpp"

namespace kith::gpu {
namespace {

/// CUB is called once to size its scratch memory, and again to run.
template <class Algorithm>
void runCub(Device& device, Algorithm algorithm) {
  std::size_t bytes = 0;
  checkCuda(algorithm(nullptr, bytes));
  Buffer<u8> scratch(device, static_cast<i64>(bytes));
  checkCuda(algorithm(scratch.data(), bytes));
}

/// Up to this many keys, comparing every pair in one kernel is quicker than the dozen launches of a radix sort.
/// Short keys take fewer launches.
constexpr i64 kFewKeys = 1 << 14;

/// Each warp takes a few keys, and finds where each belongs by counting the keys that go before it.
template <class Key>
void sortByCounting(const Device& device, u32 count, const Key* keys, const u32* values, Key* toKeys, u32* toValues) {
  constexpr u32 kAtOnce = 4;
  forEach(device, divideUp(count, kAtOnce) * 32, [=] __device__(i64 thread) {
    const u32 first = thread / 32 * kAtOnce;
    const u32 lane = thread % 32;
    Key mine[kAtOnce];
    u32 before[kAtOnce]{};
    for (u32 i = 0; i < kAtOnce; ++i) mine[i] = keys[lesser(first + i, count - 1)];
    u32 other = lane;
    const auto countUpTo = [&](u32 end, auto precedes) {
#pragma unroll 4
      for (; other < end; other += 32) {
        const Key key = keys[other];
        for (u32 i = 0; i < kAtOnce; ++i) {
          if (precedes(key, i)) ++before[i];
        }
      }
    };
    // Equal keys keep their order.
    countUpTo(first, [&](Key key, u32 i) { return key <= mine[i]; });
    countUpTo(lesser(first + kAtOnce, count),
              [&](Key key, u32 i) { return other < first + i ? key <= mine[i] : key < mine[i]; });
    countUpTo(count, [&](Key key, u32 i) { return key < mine[i]; });
#pragma unroll
    for (u32 i = 0; i < kAtOnce; ++i) {
      const u32 to = reduceWarp(before[i], Plus{});
      if (lane != i || first + i >= count) continue;
      toKeys[to] = mine[i];
      toValues[to] = values[first + i];
    }
  });
}

template <class Word>
void copyRowWords(const Device& device, const RowCopy& rows) {
  const i64 words = rows.rowBytes / sizeof(Word);
  forEach(device, rows.count * words, [=] __device__(i64 i) {
    const i64 row = i / words;
    const i64 to = rows.toRows != nullptr ? rows.toRows[row] : row;
    const i64 from = rows.fromRows != nullptr ? rows.fromRows[row] : row;
    reinterpret_cast<Word*>(static_cast<char*>(rows.to) + to * rows.toStride)[i % words] =
        reinterpret_cast<const Word*>(static_cast<const char*>(rows.from) + from * rows.fromStride)[i % words];
  });
}

}  // namespace

template <class Key>
void sortPairs(Device& device, Buffer<Key>& keys, Buffer<u32>& values, int bits) {
  if (keys.size() < 2 || bits == 0) return;
  Buffer<Key> otherKeys(device, keys.size());
  Buffer<u32> otherValues(device, keys.size());
  if (keys.size() <= (bits > 16 ? kFewKeys : kFewKeys / 4)) {
    sortByCounting(device, keys.size(), keys.data(), values.data(), otherKeys.data(), otherValues.data());
    keys.swap(otherKeys);
    return values.swap(otherValues);
  }
  cub::DoubleBuffer<Key> bothKeys(keys.data(), otherKeys.data());
  cub::DoubleBuffer<u32> bothValues(values.data(), otherValues.data());
  runCub(device, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, bothKeys, bothValues, static_cast<u32>(keys.size()), 0, bits,
                                           streamOf(device));
  });
  if (bothKeys.selector != 0) keys.swap(otherKeys);
  if (bothValues.selector != 0) values.swap(otherValues);
}

template void sortPairs(Device&, Buffer<u32>&, Buffer<u32>&, int);
template void sortPairs(Device&, Buffer<u64>&, Buffer<u32>&, int);

i64 scanCounts(Device& device, Buffer<i64>& counts) {
  device.fill(counts.data() + counts.size() - 1, 0, sizeof(i64));
  runCub(device, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, counts.data(), counts.data(), counts.size(), streamOf(device));
  });
  return counts.read(counts.size() - 1);
}

}  // namespace kith::gpu

void kith::copyRowsOnGpu(const Device& device, const RowCopy& rows) {
  const u64 alignment = reinterpret_cast<u64>(rows.to) | reinterpret_cast<u64>(rows.from) | rows.rowBytes |
                        rows.toStride | rows.fromStride;
  if (alignment % sizeof(uint4) == 0) {
    gpu::copyRowWords<uint4>(device, rows);
  } else {
    gpu::copyRowWords<u32>(device, rows);
  }
}

std::vector<int> kith::builtArchitectures() {
  std::vector<int> architectures{__CUDA_ARCH_LIST__};
  for (int& architecture : architectures) architecture /= 10;
  return architectures;
}
