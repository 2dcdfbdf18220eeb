// From a halo in a catalogue to its particles in the snapshot. Every function is collective.
#pragma once

#include <string>

#include "io/catalogue/stored_catalogue.hpp"

namespace kith::io {

/// The snapshot that a catalogue names: its sorted copy if that is there, or else the original, which may have moved
/// along with the catalogue. Throws if there is none.
std::string findSnapshot(comm::Communicator& world, const StoredCatalogue& catalogue);

/// The catalogue's sorted snapshot, which need not exist, or "" if it was made without. Not collective.
std::string sortedSnapshotOf(const StoredCatalogue& catalogue);

/// The factor by which the catalogue's lengths exceed the snapshot's: h if a folder put them over h, else 1. Not
/// collective.
double lengthFactor(const StoredCatalogue& catalogue);

/// This rank's part of the int64 rows that a halo's members have in the whole snapshot, in the order of the member
/// list. The snapshot is read a block at a time. Throws if it is not the catalogue's.
Array findMembers(comm::Communicator& world, const StoredCatalogue& catalogue, Listing haloes, std::int64_t halo,
                  const std::string& snapshot);

}  // namespace kith::io
