// What each dataset of an output says of itself: its unit and a description.
#pragma once

#include <string>

#include "io/cosmology/simulation.hpp"
#include "io/output/output_file.hpp"

namespace kith::io {

/// What values measure: powers of the simulation's three units, and the power of the scale factor that makes them
/// physical, or peculiar.
struct Quantity {
  int length = 0;
  int mass = 0;
  int velocity = 0;
  double a = 0;

  /// The power of 1/h that they carry if lengths and masses do.
  int perH() const { return length + mass; }
};

inline constexpr Quantity kNumber{};
inline constexpr Quantity kLength{.length = 1, .a = 1};
inline constexpr Quantity kPhysicalLength{.length = 1};
inline constexpr Quantity kMass{.mass = 1};
inline constexpr Quantity kVelocity{.velocity = 1};

/// Such as "ckpc/h" for a comoving length, "(km/s) a^-1", or "1". Unknown units are "code_length" and so on.
std::string unitText(const Simulation& simulation, Quantity quantity);

/// Gives a dataset the attributes `units` and `description` and, if the units are known, the numbers with which AREPO
/// and Gadget-4 state theirs. Collective.
void label(OutputFile& file, const std::string& dataset, const Simulation& simulation, Quantity quantity,
           const std::string& description);

/// The same for values whose unit is known only in words.
void label(OutputFile& file, const std::string& dataset, const std::string& units, const std::string& description);

/// The unit of a field that Kith only passes on.
inline constexpr const char* kUnitsOfInput = "code units, as in the input";

}  // namespace kith::io
