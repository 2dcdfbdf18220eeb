#include "tests/support/cloud.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kith::test {
namespace {

std::vector<std::int64_t> permutation(std::int64_t count, std::uint64_t seed) {
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937_64(seed));
  return order;
}

/// The first `count` sites of a lattice whose spacing is a power of two, so that ties are exact.
std::vector<double> latticeSites(std::int64_t count, int dimensions) {
  std::int64_t side = 2;
  while (std::pow(side, dimensions) < static_cast<double>(count)) side *= 2;
  std::vector<double> sites;
  for (std::int64_t site : permutation(count, 3)) {
    for (int axis = 0; axis < dimensions; ++axis, site /= side) {
      sites.push_back(static_cast<double>(site % side) / static_cast<double>(side));
    }
  }
  return sites;
}

/// Moves most points to a few centres, about which they scatter over three decades of radius up to `width`.
void gather(std::vector<double>& points, int dimensions, double width, std::uint64_t seed) {
  constexpr int kCentres = 9;
  std::vector<double> centres = randomValues(kCentres * dimensions, 0, 1, seed + 1);
  std::fill_n(centres.begin(), dimensions, 0);  // one lies across the corner of the box
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  for (std::size_t first = 0; first < points.size(); first += dimensions) {
    if (uniform(random) < 0.1) continue;
    const auto centre = static_cast<int>(kCentres * std::pow(uniform(random), 2));
    const double radius = width * std::pow(1e-3, uniform(random));
    for (int axis = 0; axis < dimensions; ++axis) {
      const double x = centres[centre * dimensions + axis] + radius * normal(random);
      points[first + axis] = x - std::floor(x);
    }
  }
}

}  // namespace

Cloud generate(Shape shape, std::int64_t count, const Space& space, std::uint64_t seed) {
  const int dimensions = space.dimensions;
  std::vector<double> points =
      shape == Shape::lattice ? latticeSites(count, dimensions) : randomValues(count * dimensions, 0, 1, seed);
  if (shape == Shape::clustered) gather(points, dimensions, 0.1, seed);
  if (shape == Shape::coincident) gather(points, dimensions, 0, seed);
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (const double length = space.box.lengths[i % dimensions]; length > 0) points[i] *= length;
  }
  return {space, std::move(points)};
}

Cloud alongX(const std::vector<double>& xs, const Space& space) {
  Cloud cloud{space};
  for (const double x : xs) cloud.coordinates.insert(cloud.coordinates.end(), {x, 0.5, 0.5});
  return cloud;
}

Cloud scaled(Cloud cloud, double factor, double shift) {
  for (double& x : cloud.coordinates) x = x * factor + shift;
  return cloud;
}

Cloud shuffled(const Cloud& cloud) {
  Cloud result{cloud.space};
  for (const std::int64_t index : permutation(cloud.size(), 4)) {
    for (const double x : cloud.point(index)) result.coordinates.push_back(x);
  }
  return result;
}

Cloud withIds(Cloud cloud, std::int64_t first) {
  cloud.ids = permutation(cloud.size(), 5);
  for (std::int64_t& id : cloud.ids) id = first + 3 * id;
  return cloud;
}

std::vector<double> randomValues(std::int64_t count, double low, double high, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> uniform(low, high);
  std::vector<double> values(count);
  for (double& value : values) value = uniform(random);
  return values;
}

std::string describe(const Cloud& cloud) {
  std::string text = std::to_string(cloud.size()) + " " + nameOf(cloud.space.type) + " points in the box";
  for (int axis = 0; axis < cloud.space.dimensions; ++axis) text += " " + std::to_string(cloud.space.box.lengths[axis]);
  return cloud.ids.empty() ? text : text + ", with ids";
}

}  // namespace kith::test
