#include "src/device/quarantine.hpp"

#include <atomic>

namespace kith {
namespace {

std::atomic<int> quarantines = 0;

}  // namespace

std::shared_ptr<void> quarantineGpus() {
  ++quarantines;
  return {nullptr, [](void*) { --quarantines; }};
}

bool gpusAreInQuarantine() { return quarantines > 0; }

}  // namespace kith
