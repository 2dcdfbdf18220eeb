#pragma once

#include "comm/transport.hpp"

namespace kith::comm {

/// For ranks that are threads of one process, which copy straight from each other's memory. Collective.
std::unique_ptr<Transport> connectThreadDevices(Communicator& comm, Device& device);

}  // namespace kith::comm
