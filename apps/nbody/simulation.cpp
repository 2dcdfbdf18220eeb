#include "simulation.hpp"

#include <random>

#include "slabs.hpp"

namespace nbody {
namespace {

/// Mesh cells to a lattice spacing.
constexpr int kRefinement = 2;

double exactDerivative(double w) { return w; }

/// A four-point difference, which does not ring round a particle as the exact derivative does.
double smoothDerivative(double w) { return (8 * std::sin(w) - std::sin(2 * w)) / 6; }

void fillWithNoise(Mesh& mesh, std::uint32_t seed) {
  for (int x = 0; x < mesh.planes(); ++x) {
    std::seed_seq seeds{seed, static_cast<std::uint32_t>(mesh.firstPlane() + x)};
    std::mt19937_64 random(seeds);
    std::normal_distribution<double> normal;
    for (int y = 0; y < mesh.side(); ++y) {
      for (int z = 0; z < mesh.side(); ++z) mesh.at(x, y, z) = normal(random);
    }
  }
}

}  // namespace

Simulation::Simulation(const Settings& settings)
    : settings_(settings), mesh_(kRefinement * settings.side, settings.box) {
  const int side = settings.side;
  const double spacing = settings.box / side;
  const double amplitude = spectrumAmplitude(settings.sigma8) / std::pow(spacing, 3);
  Mesh lattice(side, settings.box);
  fillWithNoise(lattice, settings.seed);
  lattice.transform([&](double k) { return std::sqrt(amplitude * spectrumShape(k)); });

  const double shift = growth(a_);
  const double speed = growthMomentum(a_) / a_;
  particles_.resize(std::size_t{1} * lattice.planes() * side * side);
  for (int axis = 0; axis < 3; ++axis) {
    lattice.solve(axis, exactDerivative);
    std::int64_t id = std::int64_t{lattice.firstPlane()} * side * side;
    for (Particle& particle : particles_) {
      const std::array<std::int64_t, 3> site{id / side / side, id / side % side, id % side};
      const double displacement = lattice.at(site[0] - lattice.firstPlane(), site[1], site[2]);
      // Sites lie at the centres of mesh cells, where cloud-in-cell weights are smooth.
      particle.position[axis] = wrapped((site[axis] + 0.5 / kRefinement) * spacing + shift * displacement);
      particle.velocity[axis] = speed * displacement;
      particle.id = id++;
    }
  }
  findGravity();
}

float Simulation::wrapped(double coordinate) const {
  const auto inside = static_cast<float>(coordinate - settings_.box * std::floor(coordinate / settings_.box));
  return inside < settings_.box ? inside : 0;
}

void Simulation::findGravity() {
  std::vector<Position> positions(particles_.size());
  std::ranges::transform(particles_, positions.begin(), &Particle::position);
  const SlabExchange exchange(mesh_, positions);
  const std::vector<Position> inSlab = exchange.toSlabs(positions);

  mesh_.clear();
  for (const Position& position : inSlab) mesh_.deposit(position, kRefinement * kRefinement * kRefinement);
  mesh_.transform([](double) { return 1.0; });
  std::vector<Vector> gravity(inSlab.size());
  for (int axis = 0; axis < 3; ++axis) {
    mesh_.solve(axis, smoothDerivative);
    for (std::size_t i = 0; i < inSlab.size(); ++i) gravity[i][axis] = mesh_.interpolate(inSlab[i]);
  }
  gravity = exchange.fromSlabs(gravity);
  for (std::size_t i = 0; i < particles_.size(); ++i) particles_[i].gravity = gravity[i];
}

void Simulation::kick(double from, double to) {
  const double impulse = (growthMomentum(to) - growthMomentum(from)) / growth(a_);
  for (Particle& particle : particles_) {
    for (int axis = 0; axis < 3; ++axis) {
      particle.velocity[axis] = (from * particle.velocity[axis] + impulse * particle.gravity[axis]) / to;
    }
  }
}

void Simulation::advanceTo(double next) {
  const double middle = (a_ + next) / 2;
  kick(a_, middle);
  const double drift = (growth(next) - growth(a_)) * middle / growthMomentum(middle);
  for (Particle& particle : particles_) {
    for (int axis = 0; axis < 3; ++axis) {
      particle.position[axis] = wrapped(particle.position[axis] + drift * particle.velocity[axis]);
    }
  }
  a_ = next;
  findGravity();
  kick(middle, next);
}

}  // namespace nbody
