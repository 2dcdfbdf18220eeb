#pragma once

#include <array>
#include <vector>

#include "io/arrays/host_arrays.hpp"
#include "io/cosmology/simulation.hpp"
#include "io/plot/chart.hpp"

namespace kith::io {

/// The density of particles, projected on their first two axes, with haloes circled. Making one is collective.
class DensityMap {
 public:
  /// Of all particles, in at most `panel`.
  static DensityMap ofAll(comm::Communicator& world, const Array& positions, const Simulation& simulation,
                          const Rectangle& panel);

  /// Of the particles in a cube, which reaches `reach` from `centre`. Its axes run from there.
  static DensityMap around(comm::Communicator& world, const Array& positions, const Simulation& simulation,
                           const Rectangle& panel, const std::array<double, 3>& centre, double reach);

  /// Each row of `circles` has a radius and a centre, as float64.
  void draw(Canvas& canvas, const Array& circles, const std::string& title) const;

 private:
  DensityMap(const Simulation& simulation, const Rectangle& panel);

  double shown(double coordinate, int axis) const;
  void project(comm::Communicator& world, const Array& positions);

  Box box_;
  std::array<Axis, 2> axes_;
  std::array<double, 3> centre_{};
  double reach_ = 0;  ///< 0 for a map of all particles.
  Rectangle panel_;
  int cells_;  ///< Along each axis; fewer than the pixels if the particles are few.
  std::vector<std::int64_t> counts_;
};

}  // namespace kith::io
