#pragma once

#include <string>

#include "comm/communicator.hpp"
#include "kith/grid.hpp"

namespace kith::io {

struct GridLabels {
  std::string title;
  std::string length_unit;  ///< Empty if it is not known.
  std::string density;      ///< For the scale of colours.
};

/// A PNG of the densities in a grid of two axes, or of their projection along the last if it has three. Arrays are in
/// host memory. Collective; only rank 0 gets the bytes.
std::string plotGrid(comm::Communicator& world, const Grid& grid, Projection projection, const GridLabels& labels);

}  // namespace kith::io
