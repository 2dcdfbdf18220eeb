#pragma once

#include "comm/communicator.hpp"
#include "kith/context.hpp"

namespace kith::bindings {

/// For sharing the errors that arise while a call's arguments are read, before it reaches the C++ interface.
comm::Communicator& communicatorOf(const Context& context);

}  // namespace kith::bindings
