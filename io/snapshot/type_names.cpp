#include "io/snapshot/type_names.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <string_view>

#include "io/snapshot/parsing/cells.hpp"
#include "io/snapshot/snapshot.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

constexpr int kNeutrinos = 6;

/// These cover the names of pynbody, swiftsimio and illustris_python. Types 2 and 3 differ from code to code.
constexpr auto kNames = std::to_array<std::pair<std::string_view, int>>({{"gas", kGas},
                                                                         {"dm", kDarkMatter},
                                                                         {"dark", kDarkMatter},
                                                                         {"darkmatter", kDarkMatter},
                                                                         {"star", kStars},
                                                                         {"stars", kStars},
                                                                         {"bh", kBlackHoles},
                                                                         {"blackhole", kBlackHoles},
                                                                         {"blackholes", kBlackHoles},
                                                                         {"neutrino", kNeutrinos},
                                                                         {"neutrinos", kNeutrinos}});

}  // namespace

int particleTypeOf(const std::string& word) {
  const std::string name = folded(word, " -_");
  for (const auto& [known, type] : kNames) {
    if (name == known) return type;
  }
  constexpr std::string_view kGroup = "parttype";
  const std::string digits = name.starts_with(kGroup) ? word.substr(word.find_first_of("eE") + 1) : word;
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  require(!digits.empty() && *end == '\0' && number == std::floor(number),
          "'{}' is not a particle type; give a number, or gas, dm, stars, bh or neutrinos", word);
  require(number >= 0 && number < kMaxTypes, "particle types run from 0 to {}, so there is no type {}", kMaxTypes - 1,
          number);
  return static_cast<int>(number);
}

}  // namespace kith::io
