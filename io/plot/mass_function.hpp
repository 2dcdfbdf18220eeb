#pragma once

#include <vector>

#include "io/arrays/host_arrays.hpp"
#include "io/cosmology/simulation.hpp"
#include "io/plot/chart.hpp"
#include "kith/catalogue.hpp"

namespace kith::io {

/// How many groups, and subhaloes if there are any, are above each mass in a unit of volume. The volume is the box's;
/// along an open axis it takes the extent of `positions`. Construction is collective.
class MassFunction {
 public:
  MassFunction(comm::Communicator& world, const Catalogue& catalogue, const Array& positions,
               const Simulation& simulation, const Rectangle& panel);

  void draw(Canvas& canvas) const;

 private:
  struct Curve {
    const char* name;
    Colour colour;
    std::vector<std::int64_t> above;  ///< For each column of pixels.
  };

  Rectangle panel_;
  Axis mass_;
  Axis density_;
  double logVolume_ = 0;
  std::vector<Curve> curves_;
};

}  // namespace kith::io
