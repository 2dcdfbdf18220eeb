// Passes over many rows, on several threads.
#pragma once

#include <cstdint>
#include <functional>

#include "io/arrays/rows.hpp"

namespace kith::io {

/// Divides `count` rows into blocks, and calls `work` for each, in any order and on up to `threads` threads. If it
/// throws for some, this throws the error of the first of them.
void forEachBlock(int threads, std::int64_t count, const std::function<void(Rows block)>& work);

}  // namespace kith::io
