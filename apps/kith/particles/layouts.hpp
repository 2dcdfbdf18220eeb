// The ways in which a simulation may have divided its particles among the ranks.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "comm/communicator.hpp"
#include "kith/arrays.hpp"

namespace kith::cli {

enum class Layout {
  scattered,  ///< As the points were made or read.
  bricks,     ///< Boxes from recursive bisection.
  curve,      ///< Pieces of a Morton curve, which is not the curve that Kith itself uses.
};

/// The name of each layout on the command line.
std::vector<std::pair<std::string, Layout>> layoutNames();
std::string nameOf(Layout layout);

/// The `rows` of this rank's points in `layout`, given its equal share of them. They keep the order that they had
/// through the ranks. The cuts come from a sample, so the ranks' counts differ by about 1%. All arrays are in host
/// memory. Collective.
Array layOut(comm::Communicator& ranks, const Array& positions, Layout layout, const Array& rows);

}  // namespace kith::cli
