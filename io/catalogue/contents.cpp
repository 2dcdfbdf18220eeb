#include "io/catalogue/contents.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/require.hpp"

namespace kith::io {
namespace {

std::map<std::string, Attribute> parametersOf(const CatalogueOptions& options,
                                              const std::vector<Overdensity>& overdensities) {
  std::map<std::string, Attribute> values{
      {"command", "fof"}, {"link_length", options.link_length}, {"min_members", options.min_members}};
  if (options.min_samples > 1) {
    values["command"] = "dbscan";
    values["min_samples"] = options.min_samples;
  }
  if (options.attached) values["attach_rule"] = options.attach_rule == AttachRule::gadget ? "gadget" : "swift";
  std::vector<std::string> names;
  for (std::size_t i = 0; i < overdensities.size(); ++i) {
    values["density_" + names.emplace_back(overdensities[i].name())] = options.overdensities.at(i);
  }
  if (!names.empty()) values["overdensities"] = fmt::format("{}", fmt::join(names, ","));
  for (const auto& [name, list] : {std::pair{"observer", options.observer},
                                   {"softening", options.softening},
                                   {"profile_radii", options.profile_radii},
                                   {"apertures", options.apertures}}) {
    if (!list.empty()) values[name] = list;
  }
  if (options.gravitational_constant > 0) values["gravitational_constant"] = options.gravitational_constant;
  if (options.subhaloes) {
    values.insert({{"subhaloes", 1},
                   {"hubble_rate", options.hubble_rate},
                   {"density_neighbours", options.density_neighbours},
                   {"link_neighbours", options.link_neighbours}});
  }
  return values;
}

}  // namespace

const Array& CatalogueContents::positions() const {
  const HaloColumn* const column = findColumn(groups, "GroupPos");
  require(column != nullptr, "the catalogue has no GroupPos");
  return column->values;
}

std::vector<double> CatalogueContents::boxLengths() const {
  return {simulation.box.lengths.begin(), simulation.box.lengths.begin() + positions().columns()};
}

CatalogueContents contentsOf(const Catalogue& catalogue, const CatalogueOptions& options, const Simulation& simulation,
                             const std::vector<Overdensity>& overdensities) {
  CatalogueContents contents{.groups = groupTable(catalogue, options, simulation.scale_factor, overdensities),
                             .subhaloes = subhaloTable(catalogue.subhaloes, overdensities),
                             .member_ids = catalogue.member_ids,
                             .simulation = simulation,
                             .parameters = parametersOf(options, overdensities)};
  contents.parameters["box"] = contents.boxLengths();
  contents.parameters["comoving"] = simulation.comoving ? 1 : 0;
  return contents;
}

}  // namespace kith::io
