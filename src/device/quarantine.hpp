#pragma once

#include <memory>

namespace kith {

/// Says that a kernel which cannot be stopped may still run on a GPU, and touch any block there. For as long as the
/// result lives, no context of this process waits for a whole GPU, and blocks that are freed are lost and not reused.
[[nodiscard]] std::shared_ptr<void> quarantineGpus();

bool gpusAreInQuarantine();

}  // namespace kith
