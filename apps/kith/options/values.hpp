// The values of options, from text and back. `parse` throws, saying what it expected.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/words.hpp"

namespace kith::cli {

std::vector<std::string> split(std::string_view text, char separator);

void parse(const std::string& text, std::string& value);
void parse(const std::string& text, double& value);        ///< Finite.
void parse(const std::string& text, std::int64_t& value);  ///< Also as 1e7.
void parse(const std::string& text, int& value);

/// Reads values separated by commas.
template <class T>
void parse(const std::string& text, std::vector<T>& values) {
  values.clear();
  for (const std::string& item : split(text, ',')) parse(item, values.emplace_back());
}

template <class T>
void parse(const std::string& text, std::optional<T>& value) {
  parse(text, value.emplace());
}

template <class Range>
std::string joined(const Range& values, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(values, separator));
}

/// Whether two paths that are not empty name the same file, without following links.
bool namesOneFile(const std::string& first, const std::string& second);

}  // namespace kith::cli
