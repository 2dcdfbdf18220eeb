#include "options/values.hpp"

#include <charconv>
#include <cmath>
#include <filesystem>
#include <utility>

#include "support/require.hpp"

namespace kith::cli {
namespace {

template <class T>
bool readWhole(std::string_view text, T& value) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (text.starts_with('+')) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  return error == std::errc{} && stop == end;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> items;
  for (std::size_t start = 0; start <= text.size(); start += items.back().size() + 1) {
    items.emplace_back(text.substr(start, text.find(separator, start) - start));
  }
  return items;
}

void parse(const std::string& text, std::string& value) {
  require(!text.empty(), "the value is empty");
  value = text;
}

void parse(const std::string& text, double& value) {
  require(readWhole(text, value) && std::isfinite(value), "'{}' is not a finite number", text);
}

void parse(const std::string& text, std::int64_t& value) {
  if (readWhole(text, value)) return;
  double number = 0;
  require(readWhole(text, number) && number == std::floor(number), "'{}' is not a whole number", text);
  require(std::abs(number) < 0x1p63, "{} is too large", text);
  value = static_cast<std::int64_t>(number);
}

void parse(const std::string& text, int& value) {
  std::int64_t wide = 0;
  parse(text, wide);
  require(std::in_range<int>(wide), "{} is too large", text);
  value = static_cast<int>(wide);
}

bool namesOneFile(const std::string& first, const std::string& second) {
  const auto plain = [](const std::string& path) { return std::filesystem::absolute(path).lexically_normal(); };
  return !first.empty() && !second.empty() && plain(first) == plain(second);
}

}  // namespace kith::cli
