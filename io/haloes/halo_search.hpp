// From a snapshot to the contents of its catalogue: all but the search itself, for the command and for Python.
//
//     HaloSearch search(input, settings);
//     search.read();
//     const Tree tree(context, pointsOf(search.positions()), {.box = input.box()});
//     const CatalogueContents contents = search.contents(tree.catalogue(search.options()));
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/catalogue/contents.hpp"
#include "io/haloes/binding_inputs.hpp"
#include "io/haloes/halo_particles.hpp"

namespace kith::io {

/// Construction, `read`, `requireValidParticles`, `contents` and `plot` are collective. Notices go to the input.
class HaloSearch {
 public:
  /// Reads no particles, and throws if the input lacks what the settings need. The types of `input`, which must outlive
  /// this object, are those that link.
  HaloSearch(const Input& input, HaloSettings settings);

  /// As given, without attached types that the input lacks, and with the b and the overdensity that they imply.
  const HaloSettings& settings() const { return settings_; }
  const std::vector<int>& memberTypes() const { return memberTypes_; }  ///< Those that link or attach.
  std::int64_t backgroundCount() const;  ///< The other particles, if they count toward overdensities.

  /// Reads the particles, and works out the link length, the thresholds and the rest from the file's cosmology.
  void read();

  /// Before `read`, only `type_count` and the flags are set. The fields point into this object.
  const CatalogueOptions& options() const { return options_; }
  const Array& positions() const { return linking_.positions; }
  const Simulation& simulation() const { return simulation_; }

  /// Names the particle at fault, once the library has refused a value.
  void requireValidParticles() const;

  CatalogueContents contents(const Catalogue& catalogue) const;

  /// The bytes of a PNG, on rank 0.
  std::string plot(const Catalogue& catalogue) const;

 private:
  void chooseTypes();
  void requireKinematics() const;
  void prepareSubhaloes();
  void choosePhysics(Scales& scales);
  void chooseRadii();
  ParticleArrays readMembers(Scales& scales) const;
  Array rowsOfMembers(const Array& indices) const;
  std::map<std::string, Attribute> parameters() const;

  const Input& input_;
  HaloSettings settings_;
  std::vector<int> memberTypes_;
  std::vector<int> backgroundTypes_;
  RunParameters run_;
  std::optional<BindingInputs> binding_;

  CatalogueOptions options_;
  Simulation simulation_;
  TypeSplit split_;
  ParticleArrays linking_;
  ParticleArrays attached_;
  ParticleArrays background_;
};

}  // namespace kith::io
