// The particles of a search for haloes. They are read as one list, and then split into the types that link into groups
// and those that are attached to the groups afterwards.
#pragma once

#include <vector>

#include "io/cosmology/scales.hpp"
#include "io/haloes/halo_settings.hpp"
#include "io/snapshot/input.hpp"

namespace kith::io {

/// This rank's share of the particles of some types. A field is unset unless all those types have it.
struct ParticleArrays {
  kith::Particles view() const;

  Array positions;
  Array masses;
  Array velocities;
  Array ids;
  Array types;
  Array potentials;
  Array scale_factors;
  Array softenings;
  Array internal_energies;
};

/// Reads masses and whatever `wanted` asks for. Its one extra, if it has one, is the field of scale factors.
ParticleArrays readParticles(const Input& input, const FieldChoices& choices, ReadOptions wanted);

/// The scales of `input`, which must outlive them. The notices that they have so far go to the user. Collective.
Scales scalesOf(const Input& input, const FieldChoices& choices, const SimulationOverrides& overrides);

/// Splits a list of particles that is sorted by type into linking and attached ones, and joins their results again.
class TypeSplit {
 public:
  TypeSplit() = default;
  TypeSplit(const Array& types, const std::vector<int>& linkingTypes);

  ParticleArrays linking(const ParticleArrays& all) const { return part(all, true); }
  ParticleArrays attached(const ParticleArrays& all) const { return part(all, false); }
  Array join(const Array& linking, const Array& attached) const;

 private:
  struct Run {
    std::int64_t first;
    std::int64_t count;
    bool links;
  };

  ParticleArrays part(const ParticleArrays& all, bool links) const;

  std::vector<Run> runs_;
};

}  // namespace kith::io
