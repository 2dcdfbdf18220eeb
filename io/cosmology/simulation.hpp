// What is known of the run that made a snapshot: its code, box, time, cosmology and units.
#pragma once

#include <optional>
#include <string>

#include "kith/box.hpp"

namespace kith::io {

/// The code that wrote a snapshot. `gadget` also stands for any other code that writes Gadget's formats.
enum class Code { unknown, gadget, gadget4, arepo, gizmo, swift };

const char* nameOf(Code code);

/// The densities are today's. Each of them, and h, is 0 where the file does not give it.
struct Cosmology {
  double omega_matter = 0;  ///< Dark matter and baryons together.
  double omega_baryon = 0;
  double omega_lambda = 0;    ///< Dark energy, of any equation of state.
  double hubble = 0;          ///< h, which is H0 in units of 100 km/s/Mpc.
  double omega_neutrino = 0;  ///< Massive neutrinos that `omega_matter` leaves out.
  double omega_radiation = 0;
  double w0 = -1;  ///< Dark energy has the equation of state w0 + wa (1 - a).
  double wa = 0;
  double expansion = 0;        ///< H / H0 at the time of the snapshot, if the file stores it.
  bool baryons_known = false;  ///< `omega_baryon` is given, even if it is 0.
  bool flat_assumed = false;   ///< `omega_lambda` is not given, and was chosen to make the universe flat.

  double curvature() const { return 1 - omega_matter - omega_neutrino - omega_radiation - omega_lambda; }
};

// In cgs, as Gadget rounds them.
inline constexpr double kMegaparsec = 3.085678e24;
inline constexpr double kSolarMass = 1.989e33;

/// Where a unit comes from. Each outranks those before it.
enum class Origin { assumed, group, dataset, user };

/// The file's comoving units in cgs, or Gadget's defaults where it stores none.
struct Units {
  double length_cm = kMegaparsec / 1000;
  double mass_g = 1e10 * kSolarMass;
  double velocity_cm_per_s = 1e5;
  bool stored = false;       ///< The file or the user gave them.
  bool per_h = true;         ///< Lengths and masses carry 1/h, so H0 is 100 km/s/Mpc in these units, and not 100 h.
  bool per_h_known = false;  ///< Otherwise `per_h` is only the custom of the format.
  Origin length_origin = Origin::assumed;
  Origin mass_origin = Origin::assumed;
  Origin velocity_origin = Origin::assumed;

  bool hasLengthAndMass() const { return length_origin != Origin::assumed && mass_origin != Origin::assumed; }
};

/// The volume that the first three axes enclose; 0 if any of them is open.
inline double volumeOf(const Box& box) { return box.lengths[0] * box.lengths[1] * box.lengths[2]; }

struct Simulation {
  Code code = Code::unknown;
  Box box;  ///< Open where the file gives none.
  Cosmology cosmology;
  Units units;
  bool comoving = false;    ///< True for a cosmological run.
  double time = 0;          ///< As the header gives it, which is not always a scale factor.
  double scale_factor = 1;  ///< 1 unless `comoving`.
  double redshift = 0;
  double velocity_exponent = 0;    ///< Peculiar velocity = stored velocity * scale_factor ^ velocity_exponent.
  int used_axes = max_dimensions;  ///< 1 or 2 if the file says that the run moved along only its first axes.
  std::optional<bool> had_gas;     ///< Whether the run had gas, if the header says. The file need not hold it.

  /// Gadget's default units are a fair guess only for a cosmological run.
  bool hasUnits() const { return units.stored || comoving; }

  /// The factor that turns a stored velocity into a peculiar one.
  double peculiarVelocityFactor() const;

  /// The names of the units, such as "kpc/h" and "1e10 Msun/h". They are empty unless `hasUnits`.
  std::string lengthUnit() const;
  std::string massUnit() const;
  std::string velocityUnit() const;
};

/// "mass [Msun]", or "mass" if the unit is empty.
std::string withUnit(const std::string& name, const std::string& unit);

/// Values that the user gives in place of the file's. Units are in cgs.
struct SimulationOverrides {
  /// Throws if a unit or the redshift is impossible.
  Simulation applyTo(Simulation simulation) const;

  /// Whether they bear on the mean density of matter in the file's units.
  bool changeDensity() const { return omega_matter || hubble || unit_length || unit_mass || units_per_h; }

  std::optional<double> omega_matter, omega_baryon, omega_lambda, hubble, redshift;
  std::optional<double> unit_length, unit_mass, unit_velocity;
  std::optional<bool> units_per_h;
};

}  // namespace kith::io
