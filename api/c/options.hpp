// Reads the C interface's structs into the C++ ones, and refuses what those cannot hold.
#pragma once

#include <algorithm>
#include <cstring>

#include "kith/kith.h"
#include "kith/kith.hpp"
#include "support/require.hpp"

namespace kith::c {

/// The caller's struct, of any release, as this release's. Members that it lacks keep their defaults.
template <class Options>
Options readSized(const Options* given, void (*fillDefaults)(Options*, std::size_t)) {
  constexpr std::size_t kLargest = 1 << 14;
  Options options;
  fillDefaults(&options, sizeof options);
  if (given == nullptr) return options;
  require(given->size != 0 && given->size <= kLargest && given->size % 8 == 0,
          "an options struct has the size {}; fill it with its defaults function first", given->size);
  const std::size_t known = std::min(given->size, sizeof options);
  const auto* bytes = reinterpret_cast<const char*>(given);
  require(std::all_of(bytes + known, bytes + given->size, [](char byte) { return byte == 0; }),
          "an option is set that Kith {} does not have", KITH_VERSION);
  std::memcpy(&options, given, known);
  return options;
}

Comm toComm(std::int64_t handle);
Points toCpp(const kith_points& points);
Array toCpp(const kith_array& array);
ContextOptions toCpp(const kith_context_options& options);
TreeOptions toCpp(const kith_tree_options& options, int dimensions);
KnnOptions toCpp(const kith_knn_options& options);
RadiusOptions toCpp(const kith_radius_options& options);
DensityOptions toCpp(const kith_density_options& options);
PairOptions toCpp(const kith_pairs_options& options);
CatalogueOptions toCpp(const kith_catalogue_options& options);

}  // namespace kith::c
