#pragma once

#include <cstdint>
#include <string>

namespace kith {

/// The variable's value, or "" if it is not set.
std::string environmentText(const char* name);

/// The variable's value, or `fallback` if it is not set. Throws if it is not a positive number.
double environmentNumber(const char* name, double fallback);

/// Bytes that this process could still use, by the kernel's estimate and its control group's limit.
std::int64_t availableHostMemory();

std::string hostName();

}  // namespace kith
