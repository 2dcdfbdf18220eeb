#include "reports/halo_summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "io/arrays/redistribute.hpp"

namespace kith::cli {
namespace {

constexpr std::int64_t kGroupsShown = 5;

void reportGravity(Session& session, const io::HaloSearch& search, const std::string& unit) {
  const CatalogueOptions& options = search.options();
  std::vector<double> lengths;
  for (const int type : search.memberTypes()) {
    if (type < std::ssize(options.softening)) lengths.push_back(options.softening[type]);
  }
  session.summary().set("softening", lengths);
  session.summary().set("gravitational_constant", options.gravitational_constant);
  session.summary().set("hubble_rate", options.hubble_rate);

  if (std::ranges::adjacent_find(lengths, std::not_equal_to()) == lengths.end() && !lengths.empty()) lengths.resize(1);
  const std::string softening =
      lengths.empty() ? "each particle's own" : fmt::format("{:.6g}{}", fmt::join(lengths, ", "), unit);
  session.say("Softening {}; G = {:.6g} and H = {:.6g} in the file's units", softening, options.gravitational_constant,
              options.hubble_rate);
}

void reportSubhaloes(Session& session, const Subhaloes& subhaloes) {
  const auto ranks = subhaloes.ranks.as<const std::int64_t>();
  const std::int64_t satellites = session.world().sum(std::ssize(ranks) - std::ranges::count(ranks, 0));
  session.summary().set("subhaloes", subhaloes.total);
  session.summary().set("satellites", satellites);
  session.say("They hold {}, with {}", counted(subhaloes.total, "subhalo"), counted(satellites, "satellite"));
}

}  // namespace

void reportSearch(Session& session, const Input& input, const io::HaloSearch& search) {
  const io::HaloSettings& settings = search.settings();
  const std::string name = search.simulation().lengthUnit();
  const std::string unit = name.empty() ? "" : ' ' + name;
  session.summary().set("link_length", search.options().link_length);
  session.summary().set("min_members", settings.min_members);
  session.say("{} {:.9g}{}{}", settings.min_samples ? "Radius" : "Link length", search.options().link_length, unit,
              settings.b ? fmt::format(" (b = {})", *settings.b) : "");
  if (settings.min_samples) {
    session.summary().set("min_samples", *settings.min_samples);
    session.say("A core point has at least {} within it", counted(*settings.min_samples, "point"));
  }
  if (settings.subhaloes) reportGravity(session, search, unit);
  if (settings.attach.empty()) return;
  const std::int64_t attachable = input.description().total(settings.attach);
  session.summary().set("attachable_points", attachable);
  session.summary().set("attach_types", settings.attach);
  session.say("Attaching {} of {}", counted(attachable, "point"), describeTypes(settings.attach));
}

void reportHaloes(Session& session, const Catalogue& catalogue, const io::Simulation& simulation) {
  const Array& counts = catalogue.subhalo_counts;
  const Array shown = io::firstRows(session.world(), kGroupsShown,
                                    {catalogue.sizes, catalogue.masses, counts ? counts : catalogue.sizes,
                                     counts ? catalogue.positions : catalogue.centres});
  const auto values = shown.as<const double>();
  session.summary().set("groups", catalogue.total_groups);
  session.summary().set("members", catalogue.total_members);
  session.summary().set("largest", static_cast<std::int64_t>(values.empty() ? 0 : values.front()));
  session.say("Found {} with {} among {}", counted(catalogue.total_groups, "group"),
              counted(catalogue.total_members, "member"), session.describeRun());
  if (counts) reportSubhaloes(session, catalogue.subhaloes);
  if (values.empty()) return;

  session.say("group {:>11} {:>20}{}  {}", "members", io::withUnit("mass", simulation.massUnit()),
              counts ? "  subhaloes" : "", io::withUnit("centre", simulation.lengthUnit()));
  for (std::int64_t group = 0; group < shown.rows(); ++group) {
    const auto row = values.subspan(group * shown.columns(), shown.columns());
    session.say("{:5} {:11.0f} {:20.6g}{}  {:.6g}", group, row[0], row[1],
                counts ? fmt::format(" {:10.0f}", row[2]) : "", fmt::join(row.subspan(3), " "));
  }
}

}  // namespace kith::cli
