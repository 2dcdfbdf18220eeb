// Work on a framework's own buffers, in host or device memory. Nothing here is collective, and all is done on return.
#pragma once

#include "kith/context.hpp"

namespace kith::bindings {

/// Copies `values` to the start of `into`, unless they are there already, and sets each byte after them to `fill`.
void storePadded(const Context& context, const Array& values, const Array& into, std::uint8_t fill);

/// Whether two arrays in the same memory have the same shape, type and bits. Values have 4 or 8 bytes.
bool areSame(const Context& context, const Array& one, const Array& other);

}  // namespace kith::bindings
