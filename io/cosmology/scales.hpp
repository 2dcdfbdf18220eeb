// The physical scales of a snapshot: the link length, overdensity thresholds and scale factors on a light cone.
// They come from its cosmology where it has one, and otherwise from its particles.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/cosmology/background.hpp"
#include "io/cosmology/unit_check.hpp"
#include "io/snapshot/geometry.hpp"

namespace kith::io {

/// The customary b: the link length of friends-of-friends groups, in mean spacings.
inline constexpr double kDefaultLinkFactor = 0.2;

struct ScaleOptions {
  std::string name;        ///< What error messages call the snapshot.
  std::vector<int> types;  ///< The particle types that link. It may not be empty unless the snapshot is.
  Box box;                 ///< Used in place of the snapshot's.
  SimulationOverrides overrides;
  ParticleSource particles;
};

/// Construction and every method that is not const are collective. Results are in the snapshot's comoving units.
class Scales {
 public:
  /// `world` and `snapshot` must outlive this object.
  Scales(comm::Communicator& world, const Description& snapshot, ScaleOptions options);

  /// The snapshot's header, with the overrides and any unit that had to be inferred.
  const Simulation& simulation() const { return simulation_; }

  /// The assumptions made so far that the user should hear of, a line each.
  const std::vector<std::string>& notices() const { return notices_; }

  /// `b` times the mean spacing of the linking particles, of which `positions` are this rank's share.
  double linkLength(double b, const Array& positions);

  /// The mean density inside a sphere of this overdensity.
  double threshold(const Overdensity& overdensity);

  /// The gravitational constant. Throws if the input has no units to give it.
  double gravity();

  /// H(a), as a peculiar velocity over a physical length; 0 for a run that does not expand.
  double expansionRate(double gravity);

  /// For each particle, the scale factor at which its light left for the observer. Unset if there is no cosmology.
  Array scaleFactors(const Array& positions, const std::vector<double>& observer);

 private:
  void note(const std::string& notice);
  void noteDoubtfulLambda();
  std::optional<double> densityInBox();
  std::optional<double> densityForSpacing();

  comm::Communicator& world_;
  const Description& snapshot_;
  ScaleOptions options_;
  Simulation simulation_;
  Census census_;
  Volume volume_;
  bool cosmological_ = false;  ///< Whether the cosmology gives the mean density, in the same units as the masses.
  bool shouldFit_ = false;     ///< Whether it would be news to the user if the masses did not fit that density.
  std::vector<std::string> notices_;
};

}  // namespace kith::io
