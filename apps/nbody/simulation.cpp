#include "simulation.hpp"

#include <numeric>
#include <random>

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
  migrate();
  findGravity();
}

float Simulation::wrapped(double coordinate) const {
  const auto inside = static_cast<float>(coordinate - settings_.box * std::floor(coordinate / settings_.box));
  return inside < settings_.box ? inside : 0;
}

/// Sends each particle to the rank whose slab it is in.
void Simulation::migrate() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto startsOf = [](std::vector<int> counts) {
    counts.push_back(0);
    std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), 0);
    return counts;
  };
  std::vector<int> sendCounts(ranks);
  std::vector<int> receiveCounts(ranks);
  for (const Particle& particle : particles_) ++sendCounts[mesh_.ownerOf(particle.position)];
  MPI_Alltoall(sendCounts.data(), 1, MPI_INT, receiveCounts.data(), 1, MPI_INT, MPI_COMM_WORLD);
  const std::vector<int> sendStarts = startsOf(sendCounts);
  const std::vector<int> receiveStarts = startsOf(receiveCounts);

  std::vector<Particle> outgoing(particles_.size());
  std::vector<int> next = sendStarts;
  for (const Particle& particle : particles_) outgoing[next[mesh_.ownerOf(particle.position)]++] = particle;
  particles_.resize(receiveStarts.back());
  MPI_Datatype record = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(sizeof(Particle), MPI_BYTE, &record);
  MPI_Type_commit(&record);
  MPI_Alltoallv(outgoing.data(), sendCounts.data(), sendStarts.data(), record, particles_.data(), receiveCounts.data(),
                receiveStarts.data(), record, MPI_COMM_WORLD);
  MPI_Type_free(&record);
}

void Simulation::findGravity() {
  mesh_.clear();
  for (const Particle& particle : particles_) mesh_.deposit(particle.position, kRefinement * kRefinement * kRefinement);
  mesh_.transform([](double) { return 1.0; });
  for (int axis = 0; axis < 3; ++axis) {
    mesh_.solve(axis, smoothDerivative);
    for (Particle& particle : particles_) particle.gravity[axis] = mesh_.interpolate(particle.position);
  }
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
  migrate();
  findGravity();
  kick(middle, next);
}

}  // namespace nbody
