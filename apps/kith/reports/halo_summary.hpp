// What `kith fof` tells the user, in words and in its JSON summary.
#pragma once

#include "io/haloes/halo_search.hpp"
#include "particles/input.hpp"

namespace kith::cli {

/// The link length and whatever else was worked out from the file, once `search` has read it.
void reportSearch(Session& session, const Input& input, const io::HaloSearch& search);

/// The counts and the largest groups. Collective.
void reportHaloes(Session& session, const Catalogue& catalogue, const io::Simulation& simulation);

}  // namespace kith::cli
