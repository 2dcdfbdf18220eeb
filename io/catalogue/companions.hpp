// Small files beside a catalogue, for readers whose needs conflict with another's. Every call is collective.
#pragma once

#include <string>

#include "io/catalogue/catalogue_piece.hpp"

namespace kith::io {

/// For illustris_python, which needs the total of subhaloes and looks for offsets outside the folder, unless the first
/// piece has the name and the header of the original Illustris. The tables are links into `piece`.
void writeIllustrisIndex(OutputFile& file, const std::string& piece, const CatalogueContents& contents,
                         CatalogueTotals totals);

/// The tables in the layout of SWIFT's own catalogues, for swiftsimio. It needs the redshift to be an array, and yt
/// needs it not to be. `contents` come from a snapshot of SWIFT.
void writeSwiftCatalogue(OutputFile& file, const std::string& piece, const CatalogueContents& contents,
                         const CatalogueTotals& totals);

}  // namespace kith::io
