// What `kith info` shows of catalogues, and of the other files that Kith writes.
#pragma once

#include "io/catalogue/stored_catalogue.hpp"
#include "session/session.hpp"

namespace kith::cli {

/// Reports the counts of a catalogue and, if Kith wrote it, how it was made.
void reportCatalogue(Session& session, const io::StoredCatalogue& catalogue);

/// If `path` is a file of Kith's that holds neither particles nor haloes, reports its settings and datasets, and
/// returns true. Collective.
bool reportResults(Session& session, const std::string& path);

}  // namespace kith::cli
