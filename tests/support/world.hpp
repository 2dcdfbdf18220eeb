#pragma once

#include "kith/resources.hpp"

namespace kith::test {

/// All the ranks that the test program was started on.
Comm world();

}  // namespace kith::test
