// The columns of a catalogue's two tables, with their names, units and descriptions. docs/catalogues.md lists them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/cosmology/background.hpp"
#include "io/output/labels.hpp"
#include "kith/catalogue.hpp"

namespace kith::io {

struct HaloColumn {
  std::string name;  ///< As in Gadget's catalogues: "GroupLen".
  Array values;
  std::optional<Quantity> quantity;  ///< Unset if Kith does not know it.
  std::string description;
  bool scalar = true;  ///< One value for each halo, rather than a row of them.
  std::string member;  ///< The library's name for the values, such as "sizes", if it has them.
  std::string sphere;  ///< The overdensity that they are for, such as "Crit200", if they are for one.
};

using HaloTable = std::vector<HaloColumn>;

/// The column of this name, or null.
const HaloColumn* findColumn(const HaloTable& table, std::string_view name);
HaloColumn* findColumn(HaloTable& table, std::string_view name);

/// Values with all that is known of a column of this name.
HaloColumn columnNamed(const std::string& name, const Array& values);

/// The tables of this rank's haloes, with the groups' velocities in Gadget's conventions. `catalogue` is in host
/// memory, and was made with `options` and `overdensities`.
HaloTable groupTable(const Catalogue& catalogue, const CatalogueOptions& options, double scaleFactor,
                     const std::vector<Overdensity>& overdensities);
HaloTable subhaloTable(const Subhaloes& subhaloes, const std::vector<Overdensity>& overdensities);

/// Calls `change` for each array of a catalogue that its files hold.
void forEachStoredArray(Catalogue& catalogue, const std::function<void(Array&)>& change);

}  // namespace kith::io
