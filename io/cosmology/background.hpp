// The expanding background of a simulation, in its own comoving units.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/cosmology/simulation.hpp"

namespace kith::io {

/// H0, in the simulation's units of velocity and length.
double hubbleConstant(const Simulation& simulation);

/// G in cgs, as a code has it.
double gravityInCgs(Code code);

/// G in the simulation's units.
double gravitationalConstant(const Simulation& simulation);

/// H / H0 at the time of the snapshot: as the file gives it, or else from its cosmology.
double expansionNow(const Simulation& simulation);

/// H / H0 at the scale factor `a`, from the cosmological parameters.
double expansionAt(const Cosmology& cosmology, double a);

/// The mean density of matter, Omega_m * 3 H0^2 / (8 pi G), with the constants of the code that ran the simulation.
double meanMatterDensity(const Simulation& simulation);

/// The definition of a spherical overdensity: a multiple of the critical or the mean density, or the virial one.
struct Overdensity {
  enum class Reference { critical, mean, top_hat };

  /// Reads "200c", "200m" or "vir".
  static std::optional<Overdensity> parse(std::string_view text);

  /// The name in Subfind's catalogues: "Crit200", "Mean200" or "TopHat200".
  std::string name() const;

  /// The threshold as a multiple of the mean density of matter. It needs Omega_m unless the reference is `mean`.
  double overMean(const Simulation& simulation) const;

  friend bool operator==(const Overdensity&, const Overdensity&) = default;

  double factor = 200;
  Reference reference = Reference::critical;
};

/// Relates the distance of a point to the time at which its light left it, for an observer at a = 1.
class LightCone {
 public:
  explicit LightCone(const Simulation& simulation);

  /// The scale factor at a comoving distance; 0 beyond the horizon.
  double scaleFactorAt(double distance) const;

 private:
  std::vector<double> distances_;  ///< At equal steps of sqrt(a), from 1 down to 0.
};

}  // namespace kith::io
