#pragma once

#include "io/merger_trees/pairs.hpp"

namespace kith::io {

/// The connected components of a graph whose edges lie on any ranks. Returns each node that has an edge, on one rank,
/// with the least node of its component as its value. Nodes are not negative. Collective.
std::vector<Pair> labelComponents(comm::Communicator& world, const std::vector<Pair>& edges);

}  // namespace kith::io
