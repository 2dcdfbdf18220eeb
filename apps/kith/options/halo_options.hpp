// The options that choose how haloes are found.
#pragma once

#include "io/haloes/halo_settings.hpp"
#include "options/options.hpp"

namespace kith::cli {

/// Declares those that say what to find.
void declareSearch(Options& options, io::HaloSettings& settings);

/// Declares those that replace the file's fields.
void declareFields(Options& options, io::FieldChoices& fields);

/// Declares those that replace the file's cosmology and units.
void declareOverrides(Options& options, io::SimulationOverrides& overrides);

}  // namespace kith::cli
