#include "particles/test_particles.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "io/arrays/host_arrays.hpp"
#include "particles/input.hpp"
#include "particles/random.hpp"
#include "support/thread_team.hpp"

namespace kith::cli {
namespace {

using Position = std::array<double, max_dimensions>;

/// Draws positions in the unit cube, or near it where they are to be wrapped.
class Sampler {
 public:
  explicit Sampler(const TestParticles& set)
      : set_(set),
        dimensions_(static_cast<int>(set.dimensions)),
        side_(std::max<std::int64_t>(1, std::ceil(std::pow(set.total, 1.0 / dimensions_) - 1e-9))) {}

  Position operator()(std::int64_t index) const {
    Random random(set_.seed, index);
    switch (set_.kind) {
      case Kind::uniform:
        return uniform(random);
      case Kind::clustered:
        return random.uniform() < 0.5 ? uniform(random) : inHalo(random);
      case Kind::galaxy:
        return inSphere(random, middle(), 0.499, 1000);
      case Kind::surface:
        return onSurface(random);
      case Kind::lattice:
        return onLattice(index);
      case Kind::coincident:
        break;
    }
    return middle();
  }

 private:
  static Position middle() {
    Position position{};
    position.fill(0.5);
    return position;
  }

  Position uniform(Random& random) const {
    Position position{};
    for (int axis = 0; axis < dimensions_; ++axis) position[axis] = random.uniform();
    return position;
  }

  /// A Hernquist sphere, cut at `radius`, which is `concentration` scale radii.
  Position inSphere(Random& random, Position centre, double radius, double concentration) const {
    const double root = std::sqrt(random.uniform()) * concentration / (1 + concentration);
    Position direction{};
    double square = std::numeric_limits<double>::min();
    for (int axis = 0; axis < dimensions_; ++axis) {
      direction[axis] = random.normal();
      square += direction[axis] * direction[axis];
    }
    const double scale = radius / concentration * root / (1 - root) / std::sqrt(square);
    for (int axis = 0; axis < dimensions_; ++axis) centre[axis] += scale * direction[axis];
    return centre;
  }

  /// Halo h draws a share of about 1 / h, as in a cosmological mass function, and is 200 times as dense as the box.
  Position inHalo(Random& random) const {
    constexpr double kFirst = 3;  // so that the largest holds a few per cent of the points
    const double logRange = std::log1p(std::ceil(static_cast<double>(set_.total) / 400) / kFirst);
    const double halo = std::floor(kFirst * std::exp(logRange * random.uniform()));
    const double share = 0.5 * std::log1p(1 / halo) / logRange;
    const double radius = std::pow(share / (200 * 4 * std::numbers::pi / 3), 1.0 / dimensions_);
    Random ofHalo(~static_cast<std::uint64_t>(set_.seed), static_cast<std::uint64_t>(halo));
    return inSphere(random, uniform(ofHalo), radius, 5);
  }

  /// The last coordinate is a rough height over the others.
  Position onSurface(Random& random) const {
    Position position = uniform(random);
    double height = 0.5 + 1e-5 * random.normal();
    for (const double frequency : {1, 4, 16}) {
      double wave = 0.1 / frequency;
      for (int axis = 0; axis + 1 < dimensions_; ++axis) wave *= std::sin((5 + axis) * frequency * position[axis] + 1);
      height += wave;
    }
    position[dimensions_ - 1] = height;
    return position;
  }

  Position onLattice(std::int64_t index) const {
    Position position{};
    for (int axis = dimensions_ - 1; axis >= 0; --axis, index /= side_) {
      position[axis] = static_cast<double>(index % side_) / static_cast<double>(side_);
    }
    return position;
  }

  const TestParticles& set_;
  int dimensions_;
  std::int64_t side_;  ///< Sites along an edge of the smallest lattice that holds all the points.
};

template <class Real>
Array makeRows(const TestParticles& set, io::Rows rows, int threads) {
  Array positions = io::hostArray(rows.count, set.dimensions, scalar_of<Real>);
  const std::span<Real> coordinates = positions.as<Real>();
  const Sampler sample(set);
#pragma omp parallel for num_threads(usableThreads(threads))
  for (std::int64_t row = 0; row < rows.count; ++row) {
    const Position position = sample(rows.first + row);
    for (int axis = 0; axis < set.dimensions; ++axis) {
      const double length = set.box.lengths[axis] > 0 ? set.box.lengths[axis] : 1;
      const auto value = static_cast<Real>((position[axis] - std::floor(position[axis])) * length);
      coordinates[row * set.dimensions + axis] = value < static_cast<Real>(length) ? value : 0;
    }
  }
  return positions;
}

}  // namespace

std::vector<std::pair<std::string, Kind>> kindNames() {
  return {{"uniform", Kind::uniform}, {"clustered", Kind::clustered}, {"galaxy", Kind::galaxy},
          {"surface", Kind::surface}, {"lattice", Kind::lattice},     {"coincident", Kind::coincident}};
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
  box = chosenBox(options, static_cast<int>(dimensions), isolated ? Box::open() : Box::periodic(1));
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
  return type == Scalar::float32 ? makeRows<float>(*this, rows, threads) : makeRows<double>(*this, rows, threads);
}

}  // namespace kith::cli
