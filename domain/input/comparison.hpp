#pragma once

#include "domain/any_tree.hpp"

namespace kith {

/// Whether `count` words in executor memory equal as many others. Not collective.
KITH_ON_BOTH_BACKENDS(bool sameWords(Device& device, const u32* one, const u32* other, i64 count))

}  // namespace kith
