// What a search for haloes will take, as far as the input's metadata tell.
#pragma once

#include "io/catalogue/catalogue_file.hpp"
#include "io/haloes/halo_search.hpp"
#include "reports/footprint.hpp"

namespace kith::cli {

/// The memory, which does not depend on the shape of the box, and the disk space if there is an `output`.
Footprint footprintOf(const io::Input& input, const io::HaloSearch& search, const io::CatalogueFile* output);

/// As `cpu_seconds` counts them.
double cpuSecondsFor(const io::Input& input, const io::HaloSearch& search);

}  // namespace kith::cli
