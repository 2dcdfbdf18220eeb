// The layout of one HDF5 file of a catalogue, which is Gadget's. Every call is collective.
#pragma once

#include "io/catalogue/contents.hpp"

namespace kith::io {

/// What the header of every piece says of the whole catalogue.
struct CatalogueTotals {
  std::int32_t pieces = 1;
  std::int64_t groups = 0;
  std::int64_t members = 0;
  std::int64_t subhaloes = 0;
  bool states_subhaloes = false;  ///< Whether the header gives their total.
};

/// Without `withRows`, the header is that of a piece that holds no haloes.
void writeCatalogueHeader(OutputFile& file, const CatalogueContents& contents, const CatalogueTotals& totals,
                          bool withRows);

/// Writes the header and the datasets. Without `withRows`, the datasets are empty.
void writeCataloguePiece(OutputFile& file, const CatalogueContents& contents, const CatalogueTotals& totals,
                         bool withRows);

/// Writes a column as the dataset `name`, with its unit and description.
void writeColumn(OutputFile& file, const std::string& name, const HaloColumn& column, const Simulation& simulation,
                 bool withRows = true);

}  // namespace kith::io
