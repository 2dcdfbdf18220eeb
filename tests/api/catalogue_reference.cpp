#include "tests/api/catalogue_reference.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

#include "tests/support/oracle.hpp"

namespace kith::test {
namespace {

using Wide = long double;

struct Member {
  const Population* from;
  std::int64_t row;
  std::uint64_t id;
  bool links;

  double mass() const { return from->masses.empty() ? 1 : from->masses[row]; }
  std::int64_t type() const { return from->types.empty() ? 0 : from->types[row]; }
  double velocity(int axis) const { return from->velocities[3 * row + axis]; }

  double coordinate(int axis) const {
    const double value = from->cloud.point(row)[axis];
    return from->cloud.space.type == Scalar::float32 ? static_cast<float>(value) : value;
  }
};

struct Group {
  std::int64_t label = 0;
  std::vector<Member> members;

  template <class Term>
  Wide sum(Term term) const {
    Wide total = 0;
    for (const Member& member : members) total += term(member);
    return total;
  }

  template <class Term>
  Wide mean(Term term) const {
    const Wide mass = sum([](const Member& m) { return m.mass(); });
    return mass > 0 ? sum([&](const Member& m) { return m.mass() * Wide{term(m)}; }) / mass
                    : sum(term) / members.size();
  }

  /// The member of least `score`, and then of least id.
  template <class Score>
  const Member& best(Score score) const {
    return *std::ranges::min_element(members, {}, [&](const Member& m) { return std::pair(score(m), m.id); });
  }
};

std::vector<Group> findGroups(const Universe& universe, const CatalogueOptions& options, const Oracle& oracle) {
  const Population& linking = universe.linking;
  const Integers labels = oracle.labels(options.link_length);
  const bool swift = options.attach_rule == AttachRule::swift;
  std::map<std::int64_t, std::vector<Member>> byLabel;
  for (std::int64_t i = 0; i < linking.cloud.size(); ++i) {
    byLabel[labels[i]].push_back({&linking, i, std::uint64_t(linking.ids.empty() ? i : linking.ids[i]), true});
  }
  for (std::int64_t i = 0; universe.attached && !labels.empty() && i < universe.attached->cloud.size(); ++i) {
    const Population& attached = *universe.attached;
    const Oracle::Hit hit = oracle.nearest(attached.cloud.point(i), 1).front();
    if (swift ? hit.square >= oracle.squareOf(options.link_length)
              : hit.square > oracle.squareOf(8 * options.link_length))
      continue;
    const std::uint64_t id = attached.ids.empty() ? linking.cloud.size() + i : attached.ids[i];
    byLabel[labels[hit.index]].push_back({&attached, i, id, false});
  }
  std::vector<Group> groups;
  for (auto& [label, members] : byLabel) {
    std::ranges::sort(members, {}, [](const Member& m) { return std::pair(m.type(), m.id); });
    const std::int64_t counted = swift ? std::ranges::count(members, true, &Member::links) : std::ssize(members);
    if (counted >= options.min_members) groups.push_back({label, members});
  }
  std::ranges::sort(groups, {}, [](const Group& group) {
    return std::tuple(-std::ssize(group.members), group.best([](const Member&) { return 0; }).id, group.label);
  });
  return groups;
}

/// The coordinate that follows the widest gap between members, and that gap.
std::pair<Wide, Wide> cutOf(const Group& group, int axis, double period) {
  Reals sorted;
  for (const Member& member : group.members) sorted.push_back(member.coordinate(axis));
  std::ranges::sort(sorted);
  std::pair<Wide, Wide> cut{sorted.front(), period > 0 ? period - (sorted.back() - sorted.front()) : INFINITY};
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i] - sorted[i - 1] > cut.second) cut = {sorted[i], sorted[i] - sorted[i - 1]};
  }
  return cut;
}

void addShape(Columns& columns, const Group& group, const Space& space, double linkLength) {
  Reals squares(group.members.size());
  int percolating = 0;
  for (int axis = 0; axis < space.dimensions; ++axis) {
    const double period = space.box.lengths[axis];
    const std::pair<Wide, Wide> cut = cutOf(group, axis, period);
    const auto unwrapped = [&](const Member& m) {
      return Wide{m.coordinate(axis)} + (m.coordinate(axis) < cut.first ? period : 0);
    };
    const Wide centre = group.mean(unwrapped);
    columns["centres"].push_back(period > 0 && centre >= period ? centre - period : centre);
    for (std::size_t i = 0; i < squares.size(); ++i) squares[i] += std::pow(unwrapped(group.members[i]) - centre, 2);
    if (cut.second <= linkLength && cut.second < period / 2) percolating |= 1 << axis;
  }
  columns["percolating"].push_back(percolating);
  columns["extents"].push_back(std::sqrt(std::ranges::max(squares)));
  columns["inertia_radii"].push_back(
      std::sqrt(group.mean([&](const Member& m) { return squares[&m - group.members.data()]; })));
}

void addMotion(Columns& columns, const Group& group, const Reals& observer) {
  Wide variance = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const Wide mean = group.mean([&](const Member& m) { return m.velocity(axis); });
    columns["velocities"].push_back(mean);
    variance += group.mean([&](const Member& m) { return std::pow(m.velocity(axis) - mean, 2); });
  }
  columns["velocity_dispersions"].push_back(std::sqrt(variance / 3));
  if (observer.empty()) return;
  columns["radial_velocities"].push_back(group.mean([&](const Member& m) {
    const auto away = [&](int axis) { return m.coordinate(axis) - observer[axis]; };
    return (away(0) * m.velocity(0) + away(1) * m.velocity(1) + away(2) * m.velocity(2)) /
           std::hypot(away(0), away(1), away(2));
  }));
}

/// A cubic spline over 32 neighbours, up to a constant factor.
double densityAt(const Member& member, const Oracle& oracle) {
  const Cloud& cloud = member.from->cloud;
  const auto hits = oracle.nearest(cloud.point(member.row), std::min<std::int64_t>(32, cloud.size()));
  const double h = std::sqrt(hits.back().square);
  double sum = 0;
  for (const Oracle::Hit& hit : hits) {
    const double q = std::sqrt(hit.square) / h;
    sum += Member{member.from, hit.index}.mass() * (q < 0.5 ? 1 - 6 * q * q * (1 - q) : 2 * std::pow(1 - q, 3));
  }
  return h > 0 ? sum / std::pow(h, cloud.space.dimensions) : INFINITY;
}

void addSpheres(Columns& columns, const Universe& universe, const Member& centre, Wide groupMass,
                const Reals& densities) {
  std::vector<std::pair<double, double>> shells;  // radius and mass
  for (const Population* from : {&universe.linking, universe.attached ? &*universe.attached : nullptr,
                                 universe.background ? &*universe.background : nullptr}) {
    if (from == nullptr) continue;
    const Reals squares = Oracle(from->cloud).squares(centre.from->cloud.point(centre.row));
    for (std::int64_t i = 0; i < std::ssize(squares); ++i)
      shells.emplace_back(std::sqrt(squares[i]), Member{from, i}.mass());
  }
  std::ranges::sort(shells);
  for (const double density : densities) {
    const auto radiusOf = [&](Wide mass) { return std::cbrt(mass / density * 3 / (4 * std::numbers::pi)); };
    Wide start = 2 * radiusOf(groupMass);
    Wide found = 0;
    for (bool tooDense = true; tooDense; start *= 2) {
      Wide inside = 0;
      for (std::size_t i = 0; i < shells.size() && shells[i].first <= start; ++i) {
        inside += shells[i].second;
        if (shells[i].first <= radiusOf(inside)) found = inside;
      }
      tooDense = radiusOf(inside) > start;
    }
    columns["overdensity_masses"].push_back(found);
    columns["overdensity_radii"].push_back(radiusOf(found));
  }
}

}  // namespace

Columns referenceCatalogue(const Universe& universe, const CatalogueOptions& options) {
  const Population& linking = universe.linking;
  const Oracle oracle(linking.cloud);
  Columns columns;
  columns["group_indices"].assign(linking.cloud.size(), -1);
  if (universe.attached) columns["attached_group_indices"].assign(universe.attached->cloud.size(), -1);
  const auto addPosition = [&](const std::string& name, const Member& member) {
    for (int axis = 0; axis < linking.cloud.space.dimensions; ++axis) columns[name].push_back(member.coordinate(axis));
  };
  for (const Group& group : findGroups(universe, options, oracle)) {
    columns["offsets"].push_back(columns["member_ids"].size());
    for (const Member& member : group.members) {
      columns["member_ids"].push_back(static_cast<std::int64_t>(member.id));
      columns[member.links ? "group_indices" : "attached_group_indices"][member.row] = columns["sizes"].size();
    }
    columns["sizes"].push_back(group.members.size());
    columns["labels"].push_back(group.label);
    columns["masses"].push_back(group.sum([](const Member& m) { return m.mass(); }));
    for (int type = 0; !linking.types.empty() && type < options.type_count; ++type) {
      columns["sizes_by_type"].push_back(group.sum([&](const Member& m) { return m.type() == type; }));
      columns["masses_by_type"].push_back(group.sum([&](const Member& m) { return m.type() == type ? m.mass() : 0; }));
    }
    addShape(columns, group, linking.cloud.space, options.link_length);
    if (!linking.velocities.empty()) addMotion(columns, group, options.observer);
    if (!linking.values.empty())
      columns["means"].push_back(group.mean([](const Member& m) { return m.from->values[m.row]; }));

    const auto densest = [&] {
      return group.best([&](const Member& m) { return m.links ? -densityAt(m, oracle) : 1; });
    };
    if (options.densest) addPosition("densest_positions", densest());
    if (options.overdensities.empty()) continue;
    const Member centre =
        linking.potentials.empty() ? densest() : group.best([](const Member& m) { return m.from->potentials[m.row]; });
    addPosition("overdensity_centres", centre);
    addSpheres(columns, universe, centre, columns["masses"].back(), options.overdensities);
  }
  return columns;
}

}  // namespace kith::test
