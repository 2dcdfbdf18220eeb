// Ids and labels as keys: where they go among the ranks, and how they are found in sorted lists.
#pragma once

#include "domain/runtime/runtime.hpp"
#include "src/device/executor.hpp"
#include "src/device/hashing.hpp"

namespace kith::KITH_BACKEND {

/// A rank for each key, such that equal keys meet and the ranks get about equally many.
inline Buffer<u32> ranksByHash(const Runtime& runtime, const i64* keys, i64 count) {
  const int ranks = runtime.comm.size();
  return tabulate<u32>(runtime.device, count, [=] KITH_DEVICE(i64 i) { return hashBelow(keys[i], ranks); });
}

/// Where `key` is among `count` ascending keys, or `kNone`.
template <class Key>
KITH_HOST_DEVICE u32 findSorted(const Key* keys, i64 count, Key key) {
  const i64 at = firstWhere(count, [=](i64 i) { return keys[i] >= key; });
  return at < count && keys[at] == key ? at : kNone;
}

/// Keys are sorted as unsigned numbers.
inline const u64* asUnsigned(const i64* values) { return reinterpret_cast<const u64*>(values); }
inline const i64* asSigned(const u64* values) { return reinterpret_cast<const i64*>(values); }

}  // namespace kith::KITH_BACKEND
