#pragma once

#include <functional>
#include <string>

namespace kith::jit {

/// KITH_CACHE_DIR, or "kith" in the user's cache folder; "" if there is neither.
std::string cacheFolder();

/// What `make` returns, kept in `folder` under `key`. An entry that is missing, damaged or another key's is made
/// again, and a folder that cannot be written costs only time. Any number of processes may do this at once.
std::string cached(const std::string& folder, const std::string& key, const std::function<std::string()>& make);

}  // namespace kith::jit
