// Every result as a list of named arrays: the one form in which C, Fortran and Python receive them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "kith/catalogue.hpp"
#include "kith/queries.hpp"

namespace kith::bindings {

/// Arrays that were not asked for are left out.
using NamedArrays = std::vector<std::pair<std::string, Array>>;

NamedArrays named(const Neighbours& neighbours);
NamedArrays named(const NeighbourLists& lists);
NamedArrays named(const Densities& densities);
NamedArrays named(const PairCounts& pairs);
NamedArrays named(const Catalogue& catalogue);

}  // namespace kith::bindings
