// Takes the first few of a group's items by key, where several ranks hold them.
#pragma once

#include "domain/catalogue/grouping.hpp"

namespace kith::KITH_BACKEND {

/// Within a group, items ascend by so many low bits of their keys.
inline constexpr int kQuotaKeyBits = 31;

struct Quota {
  i64 wanted = 0;  ///< From all ranks together.
  i64 begin = 0;   ///< The items that this rank gives.
  i64 end = 0;
};

/// Moves the ends of the shared groups' quotas back, until the ranks give only the wanted number of lowest keys between
/// them. Ties go to the earlier rank. Collective.
void divideQuotas(const Grouping& grouping, const u64* keys, Buffer<Quota>& quotas);

}  // namespace kith::KITH_BACKEND
