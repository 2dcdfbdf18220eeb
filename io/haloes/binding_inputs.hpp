// What unbinding needs of each particle besides its mass, position and velocity: a softening and a thermal energy.
#pragma once

#include <string>
#include <vector>

#include "io/haloes/run_parameters.hpp"
#include "io/snapshot/input.hpp"

namespace kith::io {

class BindingInputs {
 public:
  /// Finds where the values of `types` come from, and reads none. `softening` is the user's, if not empty. Throws,
  /// saying what to give, if a type has no softening. `input` must outlive this object.
  BindingInputs(const Input& input, std::vector<int> types, const std::vector<double>& softening,
                const RunParameters& run);

  /// The comoving softening of each of `count` types. Empty if particles have their own.
  std::vector<double> softeningByType(const Simulation& simulation, int count) const;

  /// This rank's share of the particles' own softenings; unset if they go by type. Collective.
  Array readSoftenings(const Simulation& simulation) const;

  /// The same for thermal energies, as peculiar velocities squared; unset if there are none. Collective.
  Array readEnergies(const Simulation& simulation) const;

 private:
  /// The values of one type: a field times `factor` or, without a field, `factor` itself.
  struct Source {
    std::string field;
    double factor = 0;
  };

  std::string softeningField(int type) const;
  Source softeningOf(int type, const Simulation& simulation) const;
  Source energyOfGas(const Simulation& simulation) const;
  Array read(const std::vector<Source>& sources) const;

  const Input& input_;
  std::vector<int> types_;
  RunParameters run_;
  bool byUser_;
  bool ownSoftenings_ = false;
};

}  // namespace kith::io
