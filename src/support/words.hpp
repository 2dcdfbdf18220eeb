#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace kith {

/// A count with its noun, such as "1 rank" or "2 ranks".
inline std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with("halo") ? "es" : "s");
}

}  // namespace kith
