// Recognising formats, and the reader of each.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/snapshot/piece.hpp"

namespace kith::io {

/// Goes by the content alone. Any HDF5 file counts as `gadget_hdf5`, and any file that could be text as `text`.
std::optional<Format> recognise(const File& file);

/// Like `recognise`, but throws if the format is not one that Kith reads, and names it if it can.
Format formatOf(const File& file);

/// Opens one file of a simulation's snapshot, on this rank alone.
std::unique_ptr<Piece> openPiece(const std::string& path, const Inspection& inspection = {});

/// Opens a table. Collective.
std::unique_ptr<Piece> openTable(comm::Communicator& comm, Format format, const std::string& path,
                                 const std::string& dataset, const OpenOptions& options);

/// Throws unless `source`, which `path` refers to, can be opened.
void checkSource(const std::string& path, const std::string& source);

#if !KITH_HAS_HDF5
[[noreturn]] void failWithoutHdf5(const std::string& path);
#endif

/// Sets the time, and the scale factor if the run is `comoving`. Where the file does not say whether it is, it counts
/// as comoving if its time is the scale factor of its redshift.
void setGadgetTime(Simulation& simulation, double time, double redshift, std::optional<bool> comoving);

bool isTipsy(const File& file);

std::unique_ptr<Piece> openGadgetBinary(File file);
std::unique_ptr<Piece> openGadgetHdf5(const std::string& path, const Inspection& inspection);
std::unique_ptr<Piece> openTipsy(File file);
std::unique_ptr<Piece> openHdf5Table(const std::string& path, const std::string& dataset, const OpenOptions& options,
                                     const Inspection& inspection);
std::unique_ptr<Piece> openCatalogue(comm::Communicator& comm, const std::string& path, const std::string& table);
std::unique_ptr<Piece> openNpy(File file, const OpenOptions& options);
std::unique_ptr<Piece> openPly(comm::Communicator& comm, File file, const OpenOptions& options);
std::unique_ptr<Piece> openText(comm::Communicator& comm, File file, const OpenOptions& options);

}  // namespace kith::io
