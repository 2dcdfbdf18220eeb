// A catalogue as its files hold it, whether it was just found or has been read.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/catalogue/columns.hpp"
#include "io/snapshot/snapshot.hpp"

namespace kith::io {

/// The snapshot that a catalogue was just made from.
struct CatalogueOrigin {
  Description snapshot;
  std::vector<int> member_types;  ///< Those that `group_indices` go through, ascending.
  Array member_rows;              ///< If it is set, the row in the snapshot of each of `member_ids`.
};

/// This rank's consecutive block of each table and list, in host memory.
struct CatalogueContents {
  const Array& positions() const;
  std::vector<double> boxLengths() const;  ///< Of the axes that the positions have.
  std::int64_t subhaloRows() const { return subhaloes.empty() ? 0 : subhaloes.front().values.rows(); }

  HaloTable groups;
  HaloTable subhaloes;  ///< Empty if none were looked for.
  Array member_ids;     ///< int64. Left out of the file if unset.
  Array group_indices;  ///< int64. Left out of the file if unset.
  Simulation simulation;
  std::map<std::string, Attribute> parameters;
  std::optional<CatalogueOrigin> origin;
};

/// All but the `group_indices` and the `origin`. `catalogue` is in host memory, and was made with `options`, whose
/// densities are those of `overdensities`.
CatalogueContents contentsOf(const Catalogue& catalogue, const CatalogueOptions& options, const Simulation& simulation,
                             const std::vector<Overdensity>& overdensities);

}  // namespace kith::io
