#include "particles/test_particles.hpp"

#include <cmath>

#include "api/bindings/box.hpp"
#include "io/arrays/host_arrays.hpp"
#include "options/options.hpp"
#include "particles/test_haloes.hpp"
#include "support/thread_team.hpp"

namespace kith::cli {
namespace {

/// Draws particles in the unit cube, or near it where they are to be wrapped.
class Sampler {
 public:
  explicit Sampler(const TestParticles& set)
      : set_(set),
        dimensions_(static_cast<int>(set.dimensions)),
        side_(std::max<std::int64_t>(1, std::ceil(std::pow(set.total, 1.0 / dimensions_) - 1e-9))),
        haloes_(dimensions_, set.total) {}

  TestParticle operator()(std::int64_t index) const {
    constexpr double kClusterOverdensity = 1000;  // so that nearly all of it is one group
    Random random(set_.seed, index);
    switch (set_.kind) {
      case Kind::uniform:
        return haloes_.inField(random);
      case Kind::clustered:
      case Kind::satellites: {
        if (random.uniform() < 0.5) return haloes_.inField(random);
        const TestHalo halo = haloes_.chooseHalo(random, set_.seed);
        return set_.kind == Kind::satellites ? haloes_.inHalo(random, halo) : haloes_.inSmoothHalo(random, halo);
      }
      case Kind::cluster:
        return haloes_.inHalo(random, haloes_.haloAt(middle(), 1, kClusterOverdensity, ~set_.seed));
      case Kind::galaxy:
        return haloes_.inSmoothHalo(random, {.centre = middle(), .radius = 0.499, .concentration = 1000});
      case Kind::surface:
        return {onSurface(random)};
      case Kind::lattice:
        return {onLattice(index)};
      case Kind::coincident:
        break;
    }
    return middle();
  }

 private:
  static TestParticle middle() {
    TestParticle particle;
    particle.position.fill(0.5);
    return particle;
  }

  /// The last coordinate is a rough height over the others.
  Vector onSurface(Random& random) const {
    Vector position{};
    for (int axis = 0; axis < dimensions_; ++axis) position[axis] = random.uniform();
    double height = 0.5 + 1e-5 * random.normal();
    for (const double frequency : {1, 4, 16}) {
      double wave = 0.1 / frequency;
      for (int axis = 0; axis + 1 < dimensions_; ++axis) wave *= std::sin((5 + axis) * frequency * position[axis] + 1);
      height += wave;
    }
    position[dimensions_ - 1] = height;
    return position;
  }

  Vector onLattice(std::int64_t index) const {
    Vector position{};
    for (int axis = dimensions_ - 1; axis >= 0; --axis, index /= side_) {
      position[axis] = static_cast<double>(index % side_) / static_cast<double>(side_);
    }
    return position;
  }

  const TestParticles& set_;
  int dimensions_;
  std::int64_t side_;  ///< Sites along an edge of the smallest lattice that holds all the points.
  HaloSampler haloes_;
};

/// A row of `value(particle, axis)` for each particle.
template <class Real, class Value>
Array makeRows(const TestParticles& set, io::Rows rows, int threads, Value value) {
  Array made = io::hostArray(rows.count, set.dimensions, scalar_of<Real>);
  const std::span<Real> values = made.as<Real>();
  const Sampler sample(set);
#pragma omp parallel for num_threads(usableThreads(threads))
  for (std::int64_t row = 0; row < rows.count; ++row) {
    const TestParticle particle = sample(rows.first + row);
    for (int axis = 0; axis < set.dimensions; ++axis) values[row * set.dimensions + axis] = value(particle, axis);
  }
  return made;
}

template <class Real>
Array makePositions(const TestParticles& set, io::Rows rows, int threads) {
  return makeRows<Real>(set, rows, threads, [&](const TestParticle& particle, int axis) {
    const double length = set.box.lengths[axis] > 0 ? set.box.lengths[axis] : 1;
    const auto value = static_cast<Real>((particle.position[axis] - std::floor(particle.position[axis])) * length);
    return value < static_cast<Real>(length) ? value : 0;
  });
}

}  // namespace

std::vector<std::pair<std::string, Kind>> kindNames() {
  return {{"uniform", Kind::uniform},       {"clustered", Kind::clustered}, {"galaxy", Kind::galaxy},
          {"surface", Kind::surface},       {"lattice", Kind::lattice},     {"coincident", Kind::coincident},
          {"satellites", Kind::satellites}, {"cluster", Kind::cluster}};
}

std::string nameOf(Kind kind) { return kindNames().at(static_cast<std::size_t>(kind)).first; }

void TestParticles::declare(Options& options) {
  options.value("--seed", "S", seed, "Of the random numbers (default: 0)");
  const auto readDimensions = [this](const std::string& text) {
    parse(text, dimensions);
    require(dimensions >= 1 && dimensions <= max_dimensions, "must be 1 to {}, not {}", max_dimensions, dimensions);
  };
  options.custom("--dimensions", "D", readDimensions, "1 to 8 (default: 3)");
}

void TestParticles::applyOptions(const CommonOptions& options) {
  const bool isolated = kind == Kind::galaxy || kind == Kind::surface;
  box = isolated ? Box::open() : Box::periodic(1);
  if (!options.box.empty()) box = bindings::boxOf(options.box, static_cast<int>(dimensions));
  type = options.precision == io::Precision::float64 ? Scalar::float64 : Scalar::float32;
  for (const double length : box.lengths) {
    require(type == Scalar::float64 || length <= std::numeric_limits<float>::max(),
            "a box of {} needs --precision double", length);
  }
}

std::vector<IdleOption> TestParticles::idleOptions() const {
  if (kind != Kind::lattice && kind != Kind::coincident) return {{"--types"}};
  return {{"--types"}, {"--seed", fmt::format("{} points are not random, so --seed changes nothing", nameOf(kind))}};
}

Array TestParticles::make(io::Rows rows, int threads) const {
  return type == Scalar::float32 ? makePositions<float>(*this, rows, threads)
                                 : makePositions<double>(*this, rows, threads);
}

Array TestParticles::makeVelocities(io::Rows rows, int threads) const {
  const double length = box.lengths[0] > 0 ? box.lengths[0] : 1;
  const double unit = std::sqrt(static_cast<double>(total) / length);
  return makeRows<float>(*this, rows, threads, [=](const TestParticle& particle, int axis) {
    return static_cast<float>(unit * particle.velocity[axis]);
  });
}

}  // namespace kith::cli
