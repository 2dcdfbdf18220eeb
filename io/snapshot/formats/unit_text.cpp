#include "io/snapshot/formats/unit_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "io/snapshot/parsing/cells.hpp"
#include "io/snapshot/snapshot.hpp"

namespace kith::io {
namespace {

struct NamedUnit {
  std::string_view name;
  std::string_view field;
  double cgs;
};

constexpr std::array kNamedUnits{NamedUnit{"pc", kPositions, kMegaparsec / 1e6},
                                 NamedUnit{"kpc", kPositions, kMegaparsec / 1e3},
                                 NamedUnit{"mpc", kPositions, kMegaparsec},
                                 NamedUnit{"gpc", kPositions, kMegaparsec * 1e3},
                                 NamedUnit{"msun", kMasses, kSolarMass},
                                 NamedUnit{"msol", kMasses, kSolarMass},
                                 NamedUnit{"solmass", kMasses, kSolarMass},
                                 NamedUnit{"km/s", kVelocities, 1e5},
                                 NamedUnit{"kms-1", kVelocities, 1e5}};

}  // namespace

std::optional<Conversion> parseUnit(std::string_view text, std::string_view field) {
  double factor = 1;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), factor).ptr - text.data());
  std::string name = folded(text, " *^_()[]{}");  // "h^-1 M_sun" gives "h-1msun"
  const auto take = [&](std::string_view part) {
    const std::size_t at = name.find(part);
    if (at != std::string::npos) name.erase(at, part.size());
    return at != std::string::npos;
  };
  Conversion conversion{.h_exponent = take("/h") || take("h-1") ? -1 : 0};
  if (name.size() == 4 && (name[0] == 'c' || name[0] == 'p')) {  // comoving or physical, as in ckpc and pMpc
    conversion.a_exponent = name[0] == 'c' ? 1 : 0;
    name.erase(0, 1);
  }
  const auto* unit = std::ranges::find(kNamedUnits, name, &NamedUnit::name);
  if (unit == kNamedUnits.end() || unit->field != field || !(factor > 0)) return std::nullopt;
  conversion.cgs = factor * unit->cgs;
  return conversion;
}

}  // namespace kith::io
