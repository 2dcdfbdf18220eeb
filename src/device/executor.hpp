// The primitives that everything but the hot kernels is written over: CUB on the GPU, OpenMP on the CPU.
//
//   forEach(device, count, [=] KITH_DEVICE(i64 i) { ... });
//       Runs the body for each i, in any order.
//   reduce(device, count, identity, [=] KITH_DEVICE(i64 i) { return value; }, combine)
//       Folds the values, in any order, and returns the result to the host. `combine` must run on host and device.
//
// nvcc allows such a lambda only in a free function or a public member whose return type is written out, and not
// inside a generic lambda. It must capture by value: pointers and views, never `this` or a Buffer.
//
// Early versions of nvcc 12 need two more rules. A lambda inside such a lambda must not use a capture that has an
// initialiser, as in `[at = values.data()]`. In a template, designated initialisers anywhere in a call's arguments
// must follow the name of their type: `f(Space<Real>{.dimensions = 3})`.
#pragma once

#include <optional>

#include "src/device/atomics.hpp"
#include "src/device/buffer.hpp"

#ifdef __CUDACC__
#include "src/device/gpu_loops.cuh"
#else
#include "src/device/cpu_loops.hpp"
#endif

namespace kith::KITH_BACKEND {

struct Plus {
  template <class T>
  KITH_HOST_DEVICE T operator()(T a, T b) const {
    return a + b;
  }
};

struct Least {
  template <class T>
  KITH_HOST_DEVICE T operator()(T a, T b) const {
    return lesser(a, b);
  }
};

struct Most {
  template <class T>
  KITH_HOST_DEVICE T operator()(T a, T b) const {
    return greater(a, b);
  }
};

/// Sorts `keys`, all of which are below 2^bits, and moves `values` with them. Stable. `Key` is u32 or u64.
template <class Key>
void sortPairs(Device& device, Buffer<Key>& keys, Buffer<u32>& values, int bits);

/// Turns counts into offsets, in place, and returns the total. The last entry is ignored, and becomes that total.
i64 scanCounts(Device& device, Buffer<i64>& counts);

/// 0, 1, 2, ... and `first`, `first + 1`, ...
Buffer<u32> sequence(Device& device, i64 count);
Buffer<i64> sequenceFrom(Device& device, i64 first, i64 count);

/// The i for which `flags[i]` is 1, ascending. The size of `flags` is a multiple of 8.
Buffer<u32> selectFlagged(Device& device, const Buffer<u8>& flags);

/// A buffer of `make(i)` for each i below `count`.
template <class T, class Make>
Buffer<T> tabulate(Device& device, i64 count, Make make) {
  Buffer<T> values(device, count);
  forEach(device, count, [make, out = values.data()] KITH_DEVICE(i64 i) { out[i] = make(i); });
  return values;
}

/// The i below `count` for which `keep(i)` holds, ascending.
template <class Keep>
Buffer<u32> select(Device& device, i64 count, Keep keep) {
  return selectFlagged(
      device, tabulate<u8>(device, roundUp(count, 8), [=] KITH_DEVICE(i64 i) { return i < count && keep(i); }));
}

/// Takes the values that a kernel finds.
template <class T>
struct Collector {
  T* values;
  u32* count;
  u32 most;

  KITH_DEVICE void add(const T& value) const {
    if (const u32 at = atomic::add(count, 1U); at < most) values[at] = value;
  }
};

/// On the host and in any order, the values that `visit(i, collector)` adds for each i below `count`. Nothing if they
/// are more than `most`. Where they are few, this is quicker than `select`.
template <class T, class Visit>
std::optional<std::vector<T>> collect(Device& device, i64 count, i64 most, Visit visit) {
  Buffer<T> values(device, most);
  auto found = Buffer<u32>::filled(device, 1, 0);
  forEach(device, count,
          [visit, into = Collector<T>{values.data(), found.data(), static_cast<u32>(most)}]
          KITH_DEVICE(i64 i) { visit(i, into); });
  const u32 size = found.read(0);
  if (size > most) return std::nullopt;
  std::vector<T> collected(size);
  device.copy(collected.data(), values.data(), size * sizeof(T));
  return collected;
}

/// A copy of `counts` with the extra entry that `scanCounts` needs.
template <class Count>
Buffer<i64> scannable(Device& device, const Buffer<Count>& counts) {
  return tabulate<i64>(device, counts.size() + 1, [at = counts.data(), size = counts.size()] KITH_DEVICE(i64 i) {
    return i < size ? static_cast<i64>(at[i]) : 0;
  });
}

/// Sorts `keys`, and returns where each was before. Stable.
template <class Key>
Buffer<u32> sortedOrder(Device& device, Buffer<Key>& keys, int bits) {
  Buffer<u32> order = sequence(device, keys.size());
  sortPairs(device, keys, order, bits);
  return order;
}

/// The i at which a run of equal values starts.
Buffer<u32> runStarts(Device& device, const Buffer<u64>& values);

}  // namespace kith::KITH_BACKEND
