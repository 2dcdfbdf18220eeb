#pragma once

#include "src/device/portable.hpp"

namespace kith::cpu {

/// Sorts two arrays together, in place, by (square, number). The numbers must be distinct.
template <class Real>
void sortEntries(Real* squares, u32* numbers, i64 count) noexcept;

}  // namespace kith::cpu
