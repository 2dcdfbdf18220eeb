// The members of `Statistics`, from which C and Python take theirs.
#pragma once

#include "api/src/members.hpp"
#include "kith/statistics.hpp"

namespace kith {

KITH_MEMBERS(Statistics, seconds, peak_bytes, bytes_sent, exchanges, owned_points, halo_points, collectives, messages,
             control_bytes, seconds_waiting)

}  // namespace kith
