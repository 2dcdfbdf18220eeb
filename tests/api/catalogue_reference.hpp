// A catalogue worked out the plain way, on one thread and in long double. It shares no code with the library.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "tests/api/dealer.hpp"

namespace kith::test {

/// The whole of a set of particles. A field is empty if it is not given.
struct Population {
  Cloud cloud;
  Reals masses;
  Reals velocities;  ///< Three each.
  Integers ids;
  Integers types;
  Reals potentials;
  Reals values;  ///< One each.
};

struct Universe {
  Population linking;
  std::optional<Population> attached;
  std::optional<Population> background;
};

/// The arrays of a whole catalogue, by the names of `Catalogue`'s members.
using Columns = std::map<std::string, Reals>;

/// Takes its particles from `universe`, and the rest from `options`.
Columns referenceCatalogue(const Universe& universe, const CatalogueOptions& options);

}  // namespace kith::test
