#include "support/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <optional>

#include "support/require.hpp"

namespace kith {
namespace {

/// The number after `key` in a file of "key number ..." lines.
std::optional<std::int64_t> numberAfter(const std::string& path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return std::strtoll(line.c_str() + key.size(), nullptr, 10);
  }
  return std::nullopt;
}

/// Room under the tightest cgroup v2 limit above this process, which is how Slurm and containers ration memory.
std::int64_t controlGroupRoom() {
  std::int64_t room = std::numeric_limits<std::int64_t>::max();
  std::string group;
  std::ifstream membership("/proc/self/cgroup");
  while (std::getline(membership, group) && !group.starts_with("0::")) continue;
  if (!group.starts_with("0::")) return room;
  for (group.erase(0, 3);; group.erase(group.rfind('/'))) {
    const std::string folder = "/sys/fs/cgroup" + group;
    if (const auto limit = numberAfter(folder + "/memory.max", ""); limit > 0) {
      room = std::min(room, *limit - numberAfter(folder + "/memory.stat", "anon ").value_or(0));
    }
    if (group.find('/') == std::string::npos) return std::max<std::int64_t>(room, 0);
  }
}

}  // namespace

std::string environmentText(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): Kith never sets a variable
  return value != nullptr ? value : "";
}

double environmentNumber(const char* name, double fallback) {
  const std::string text = environmentText(name);
  if (text.empty()) return fallback;
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  require(*end == '\0' && value > 0, "{} must be a positive number, not '{}'", name, text);
  return value;
}

std::int64_t availableHostMemory() {
  const std::int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::int64_t available = numberAfter("/proc/meminfo", "MemAvailable:").value_or(installed / 1024) * 1024;
  return std::min(available, controlGroupRoom());
}

std::string hostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace kith
