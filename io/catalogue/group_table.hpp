// The groups of a catalogue as a table, for its files and for display. docs/catalogues.md lists the columns.
#pragma once

#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "io/cosmology/background.hpp"
#include "io/output/labels.hpp"
#include "kith/catalogue.hpp"

namespace kith::io {

struct GroupColumn {
  std::string name;  ///< As in Gadget's catalogues: "GroupLen".
  Array values;
  Quantity quantity;
  bool scalar = true;  ///< One value for each group, rather than a row of them.
};

/// A copy of float64 `values`, each times `factor`; unset if they are.
Array scaled(const Array& values, double factor);

/// The columns of this rank's groups, with velocities in Gadget's conventions. `catalogue` is in host memory, was made
/// with `overdensities`, and has the scale factor as its `means`.
std::vector<GroupColumn> groupTable(const Catalogue& catalogue, const Simulation& simulation,
                                    const std::vector<Overdensity>& overdensities);

/// A line of comma-separated names; a column with several values gives "GroupPos_0,GroupPos_1,...".
std::string csvHeader(const std::vector<GroupColumn>& table);

/// A line for each group, with numbers that read back exactly.
std::string csvRows(const std::vector<GroupColumn>& table);

/// Gives every rank a float64 table with a row for each of the `count` largest groups. Its columns are those of
/// `arrays`, which belong to `catalogue`. Collective.
Array largestGroups(comm::Communicator& world, const Catalogue& catalogue, std::int64_t count,
                    const std::vector<Array>& arrays);

}  // namespace kith::io
