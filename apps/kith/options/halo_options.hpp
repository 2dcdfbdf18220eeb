// The options that choose how haloes are found.
#pragma once

#include "io/haloes/halo_settings.hpp"
#include "options/options.hpp"

namespace kith::cli {

/// Declare those that say how particles link, as friends or by DBSCAN.
void declareLinks(Options& options, io::HaloSettings& settings);
void declareDbscan(Options& options, io::HaloSettings& settings);

/// Declares those that say what to find in the groups.
void declareSearch(Options& options, io::HaloSettings& settings);

/// Declares those that replace the file's fields.
void declareFields(Options& options, io::FieldChoices& fields);

/// Declares those that replace the file's cosmology and units.
void declareOverrides(Options& options, io::SimulationOverrides& overrides);

}  // namespace kith::cli
