// Kith's C++ interface.
#pragma once

#include "kith/context.hpp"  // IWYU pragma: export
#include "kith/tree.hpp"     // IWYU pragma: export
