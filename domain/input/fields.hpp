// The caller's per-point values, as packed numbers in executor memory and still in the caller's order.
#pragma once

#include "domain/input/checks.hpp"
#include "src/device/executor.hpp"
#include "src/geometry/fixed_point.hpp"

namespace kith::KITH_BACKEND {

/// Throws, naming the first bad item, unless `isValid(i)` holds for each of `count` values. An item has `width` values.
template <class IsValid>
void requireEach(const Runtime& runtime, i64 count, int width, IsValid isValid, const char* name, const char* problem) {
  const auto badItem = [=] KITH_DEVICE(i64 i) -> u32 { return isValid(i) ? kNone : i / width; };
  refuseItem(runtime, reduce(runtime.device, count, kNone, badItem, Least{}), name, problem);
}

/// A copy in executor memory, of `packedType(field)` and with no gaps between rows.
Buffer<u8> pack(const Runtime& runtime, const Field& field);

/// Throws, naming the item, if a value is not finite.
Buffer<double> readReals(const Runtime& runtime, const Field& field, const char* name);

/// Throws, naming the item, if a value is negative.
Buffer<i64> readNaturals(const Runtime& runtime, const Field& field, const char* name);

/// Values as multiples of a unit that all ranks share.
struct Quantised {
  FixedPoint unit;
  Buffer<i64> counts;
};

/// Rounds `values` to `bits` bits of the largest on any rank. Collective.
Quantised quantise(const Runtime& runtime, const Buffer<double>& values, int bits);

/// The exact sum of the ranks' values. Collective.
i128 sumOverRanks(const Runtime& runtime, i128 value);

}  // namespace kith::KITH_BACKEND
