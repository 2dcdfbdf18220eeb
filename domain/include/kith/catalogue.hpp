// The options and the result of Tree::catalogue.
#pragma once

#include <cstdint>

#include "kith/arrays.hpp"

namespace kith {

struct CatalogueOptions {
  double link_length = -1;
  std::int64_t min_members = 20;
};

/// Groups by size, descending, then by smallest particle id. Each rank holds a consecutive block of them.
struct Catalogue {
  std::int64_t total_groups = 0;
  std::int64_t first_group = 0;  ///< The place of this rank's first group in the whole catalogue.
  Array sizes;                   ///< int64
  Array group_indices;           ///< For each point that this rank gave, its group (int64), or -1.
};

}  // namespace kith
