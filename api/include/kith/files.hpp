// Writing catalogues and merger trees during a run. Link to Kith::files, or to the pkg-config package kith-files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kith/kith.hpp"  // IWYU pragma: export

namespace kith {

/// What a catalogue's header says of the simulation at one of its outputs.
struct RunInfo {
  std::string name;  ///< Merger trees link only catalogues that have the same.
  int number = 0;    ///< Of the output, for the names in a folder.
  Box box;

  double omega_matter = 0;  ///< 0 for a run that is not cosmological.
  double omega_lambda = 0;
  double hubble = 0;  ///< h, which is H0 in units of 100 km/s/Mpc.
  double time = 1;    ///< The scale factor, if the run is cosmological.

  // The comoving units, in cgs. By default they are Gadget's: kpc/h, 1e10 Msun/h and km/s.
  double unit_length = 3.085678e21;
  double unit_mass = 1.989e43;
  double unit_velocity = 1e5;
  bool units_per_h = true;  ///< Lengths and masses carry 1/h.

  std::vector<std::string> overdensities;  ///< Such as "200c", "200m" and "vir". They need a cosmology.

  std::string snapshot;                       ///< The file with the same particles, if any, for `kith extract`.
  std::vector<std::int64_t> particle_counts;  ///< On all ranks, by type. It may be left empty.
};

/// `options`, with the gravitational constant, the scale factor, the Hubble rate and the overdensities of this run.
KITH_API CatalogueOptions withPhysicsOf(const RunInfo& run, CatalogueOptions options);

/// What a writer has written.
struct WrittenFile {
  std::string path;                  ///< The file itself, even if a folder was given.
  std::vector<std::string> notices;  ///< What the command would tell its user.
};

/// Writes what `kith fof -o path` does: an HDF5 file, a CSV table, or a folder if the path ends in '/'. `catalogue` was
/// made with `options`, which came from `withPhysicsOf(run, ...)`; their fields are not read. It may be in device
/// memory. Nothing is at the path unless all is written. Collective.
KITH_API WrittenFile writeCatalogue(const Context& context, const std::string& path, const Catalogue& catalogue,
                                    const CatalogueOptions& options, const RunInfo& run);

/// Writes what `kith trees` does, from catalogues that have their members. Collective.
KITH_API WrittenFile writeMergerTrees(const Context& context, const std::string& path,
                                      const std::vector<std::string>& catalogues);

}  // namespace kith
