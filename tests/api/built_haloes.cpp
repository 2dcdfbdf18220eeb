#include "tests/api/built_haloes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kith::test {
namespace {

constexpr double kEdge = 4;

Vector randomVector(std::mt19937_64& random, double length) {
  std::normal_distribution normal;
  Vector vector{normal(random), normal(random), normal(random)};
  const double scale = length / std::hypot(vector[0], vector[1], vector[2]);
  for (double& component : vector) component *= scale;
  return vector;
}

std::int64_t place(Scene& scene, Particle particle, const Vector& offset, const Vector& velocity) {
  for (int axis = 0; axis < 3; ++axis) {
    particle.position[axis] = std::fmod(particle.position[axis] + offset[axis] + scene.box, scene.box);
    particle.velocity[axis] += velocity[axis];
  }
  scene.particles.push_back(particle);
  return std::ssize(scene.particles) - 1;
}

Particles deal(Dealer& dealer, const Scene& scene, bool linking) {
  Cloud cloud{{3, scene.precision, Box::periodic(scene.box)}};
  std::array<Reals, 7> values;
  auto& [masses, velocities, ids, types, softenings, energies, candidates] = values;
  for (const Particle& particle : scene.particles) {
    if ((particle.type == 1) != linking) continue;
    cloud.coordinates.insert(cloud.coordinates.end(), particle.position.begin(), particle.position.end());
    velocities.insert(velocities.end(), particle.velocity.begin(), particle.velocity.end());
    candidates.insert(candidates.end(), particle.candidates.begin(), particle.candidates.end());
    masses.push_back(particle.mass);
    ids.push_back(static_cast<double>(&particle - scene.particles.data()));
    types.push_back(particle.type);
    softenings.push_back(particle.softening);
    energies.push_back(particle.internal_energy);
  }
  ParticleFields fields{dealer.field(masses), dealer.field(velocities, scene.precision, 3),
                        dealer.field(ids, Scalar::int64), dealer.field(types, Scalar::int32)};
  if (scene.options.softening.empty()) fields.softenings = dealer.field(softenings, scene.precision);
  if (!linking) fields.internal_energies = dealer.field(energies, scene.precision);
  if (!candidates.empty()) {
    fields.candidates = dealer.field(candidates, Scalar::int64, static_cast<int>(candidates.size() / masses.size()));
  }
  return {dealer.points(cloud), fields};
}

}  // namespace

Integers Scene::add(const Sphere& sphere) {
  std::uniform_real_distribution uniform;
  const double mass = static_cast<double>(sphere.count) * sphere.centre.mass;
  Integers ids(sphere.count);
  for (std::int64_t& id : ids) {
    const double sine = std::cbrt(uniform(random)) * kEdge / std::hypot(1, kEdge);
    const double radius = sphere.scale * sine / std::sqrt(1 - sine * sine);
    const double escape = std::sqrt(2 * mass / std::hypot(radius, sphere.scale));
    const Vector offset = randomVector(random, radius);
    const double speed = sphere.speed * escape * std::cbrt(uniform(random));
    id = place(*this, sphere.centre, offset, randomVector(random, speed));
  }
  return ids;
}

Integers Scene::addStream(std::int64_t count, const Particle& middle, const Vector& extent) {
  std::uniform_real_distribution uniform(-0.5, 0.5);
  Integers ids(count);
  for (std::int64_t& id : ids) {
    const Vector offset{extent[0] * uniform(random), extent[1] * uniform(random), extent[2] * uniform(random)};
    // It is being pulled apart as fast as it moves.
    const double stretch = offset[0] / extent[0] * middle.velocity[0];
    id = place(*this, middle, offset, {stretch, 0, 0});
  }
  return ids;
}

Columns findSubhaloes(const Scene& scene, const Layout& layout) {
  Dealer dealer(layout);
  const Particles linking = deal(dealer, scene, true);
  CatalogueOptions options = scene.options;
  options.fields = linking.fields;
  options.member_indices = true;
  if (scene.particles.back().type != 1) options.attached = deal(dealer, scene, false);
  const Catalogue found = Tree(layout.context, linking.points, {.box = Box::periodic(scene.box)}).catalogue(options);
  const Subhaloes& subhaloes = found.subhaloes;
  const std::map<std::string, Array> arrays{{"sizes", found.sizes},
                                            {"offsets", found.offsets},
                                            {"centres", found.centres},
                                            {"positions", found.positions},
                                            {"subhalo_counts", found.subhalo_counts},
                                            {"first_subhaloes", found.first_subhaloes},
                                            {"overdensity_masses", found.overdensity_masses},
                                            {"vmax", found.vmax},
                                            {"aperture_masses_by_type", found.aperture_masses_by_type},
                                            {"member_ids", found.member_ids},
                                            {"member_indices", found.member_indices},
                                            {"subhaloes.sizes", subhaloes.sizes},
                                            {"subhaloes.offsets", subhaloes.offsets},
                                            {"subhaloes.groups", subhaloes.groups},
                                            {"subhaloes.ranks", subhaloes.ranks},
                                            {"subhaloes.parent_ranks", subhaloes.parent_ranks},
                                            {"subhaloes.most_bound_ids", subhaloes.most_bound_ids},
                                            {"subhaloes.positions", subhaloes.positions},
                                            {"subhaloes.masses", subhaloes.masses},
                                            {"subhaloes.sizes_by_type", subhaloes.sizes_by_type},
                                            {"subhaloes.spins", subhaloes.spins},
                                            {"subhaloes.vmax", subhaloes.vmax},
                                            {"subhaloes.half_mass_radii_by_type", subhaloes.half_mass_radii_by_type},
                                            {"subhaloes.spin_parameters", subhaloes.spin_parameters},
                                            {"subhaloes.axes", subhaloes.axes},
                                            {"subhaloes.profiles", subhaloes.profiles},
                                            {"subhaloes.aperture_masses", subhaloes.aperture_masses}};
  Columns columns;
  for (const auto& [name, array] : arrays) columns[name] = array ? dealer.reals(array) : Reals{};

  // These count through the ranks, so whole columns of them count from 0.
  const auto number = [&](const char* name, std::int64_t first, std::int64_t count) {
    columns[name].resize(count);
    std::iota(columns[name].begin(), columns[name].end(), static_cast<double>(first));
  };
  number("subhaloes.numbers", subhaloes.first, subhaloes.sizes.rows());
  number("member_rows", found.first_member, found.member_ids.rows());
  return columns;
}

std::vector<Subhalo> listSubhaloes(const Columns& catalogue) {
  std::vector<Subhalo> list(catalogue.at("subhaloes.sizes").size());
  for (std::size_t i = 0; i < list.size(); ++i) {
    const auto value = [&](const std::string& name) {
      return static_cast<std::int64_t>(catalogue.at("subhaloes." + name)[i]);
    };
    const auto first = catalogue.at("member_ids").begin() + value("offsets");
    list[i] = {value("groups"), Integers(first, first + value("sizes")), {}, value("parent_ranks"), value("ranks")};
    std::copy_n(&catalogue.at("subhaloes.positions")[3 * i], 3, list[i].position.begin());
    EXPECT_EQ(value("most_bound_ids"), list[i].members.front());
    EXPECT_EQ(value("numbers"), i);
  }
  return list;
}

}  // namespace kith::test
