#include "particles/test_haloes.hpp"

#include <limits>

namespace kith::cli {
namespace {

constexpr double kFieldSpeed = 0.3;
constexpr double kHaloOverdensity = 200;
constexpr double kShareInSatellites = 0.15;
constexpr double kSatelliteContrast = 10;  ///< Its mean density over its host's.
constexpr double kMeanSatellite = 200;     ///< Particles.
constexpr int kGenerations = 3;

struct Draw {
  std::uint64_t number;
  double share;
};

/// One of about `count` haloes, of which halo h has a share of about 1 / h, as in a cosmological mass function.
Draw drawByMass(Random& random, double count) {
  constexpr double kFirst = 3;  // so that the largest holds a few per cent
  const double logRange = std::log1p(std::ceil(count) / kFirst);
  const double halo = std::floor(kFirst * std::exp(logRange * random.uniform()));
  return {static_cast<std::uint64_t>(halo), std::log1p(1 / halo) / logRange};
}

}  // namespace

TestParticle HaloSampler::inField(Random& random) const {
  TestParticle particle;
  for (int axis = 0; axis < dimensions_; ++axis) particle.position[axis] = random.uniform();
  for (int axis = 0; axis < dimensions_; ++axis) particle.velocity[axis] = kFieldSpeed * (4 * random.uniform() - 2);
  return particle;
}

TestHalo HaloSampler::chooseHalo(Random& random, std::uint64_t seed) const {
  const Draw draw = drawByMass(random, total_ / 400);
  Random ofHalo(~seed, draw.number);
  const TestParticle centre = inField(ofHalo);
  return haloAt(centre, 0.5 * draw.share, kHaloOverdensity, ofHalo.bits());
}

TestHalo HaloSampler::haloAt(const TestParticle& centre, double mass, double overdensity, std::uint64_t seed) const {
  const double radius = std::pow(mass / (overdensity * 4 * std::numbers::pi / 3), 1.0 / dimensions_);
  return {.centre = centre, .radius = radius, .mass = mass, .seed = seed};
}

TestParticle HaloSampler::inSmoothHalo(Random& random, const TestHalo& halo) const {
  const double c = halo.concentration;
  const double root = std::sqrt(random.uniform()) * c / (1 + c);
  Vector direction{};
  double square = std::numeric_limits<double>::min();
  for (int axis = 0; axis < dimensions_; ++axis) {
    direction[axis] = random.normal();
    square += direction[axis] * direction[axis];
  }
  const double scale = halo.radius / c * root / (1 - root) / std::sqrt(square);
  TestParticle particle = halo.centre;
  for (int axis = 0; axis < dimensions_; ++axis) particle.position[axis] += scale * direction[axis];
  if (halo.mass == 0) return particle;

  const double depth = halo.mass / halo.radius * ((1 + c) * (1 + c) * (1 - root) - 1) / c;
  for (int axis = 0; axis < dimensions_; ++axis) particle.velocity[axis] += std::sqrt(depth / 6) * random.normal();
  return particle;
}

TestParticle HaloSampler::inHalo(Random& random, TestHalo halo) const {
  for (int generation = 1; generation < kGenerations; ++generation) {
    const double satellites = kShareInSatellites * halo.mass * total_ / kMeanSatellite;
    if (satellites < 0.25 || random.uniform() >= kShareInSatellites) break;
    const Draw draw = drawByMass(random, satellites);
    const double share = kShareInSatellites * draw.share;
    Random ofSatellite(halo.seed, draw.number);
    TestHalo orbits = halo;
    orbits.concentration = 1;  // satellites avoid the centre
    halo.centre = inSmoothHalo(ofSatellite, orbits);
    halo.radius *= std::pow(share / kSatelliteContrast, 1.0 / dimensions_);
    halo.mass *= share;
    halo.seed = ofSatellite.bits();
  }
  return inSmoothHalo(random, halo);
}

}  // namespace kith::cli
