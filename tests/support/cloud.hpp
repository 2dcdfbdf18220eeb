// Point sets for tests. Every rank makes the whole set, and hands its share to Kith.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "kith/arrays.hpp"

namespace kith::test {

struct Space {
  int dimensions = 3;
  Scalar type = Scalar::float64;
  Box box = Box::periodic(1);
};

struct Cloud {
  Space space;
  std::vector<double> coordinates;  ///< Interleaved. They are rounded to the space's precision when used.
  std::vector<std::int64_t> ids;    ///< Empty, or one for each point.

  std::int64_t size() const { return std::ssize(coordinates) / space.dimensions; }
  std::int64_t id(std::int64_t index) const { return ids.empty() ? index : ids[index]; }

  std::span<const double> point(std::int64_t index) const {
    return std::span(coordinates).subspan(index * space.dimensions, space.dimensions);
  }
};

/// `lattice` is full of ties, and `coincident` has a few sites with many points on each.
enum class Shape { uniform, clustered, lattice, coincident };

inline constexpr std::array kShapes{Shape::uniform, Shape::clustered, Shape::lattice, Shape::coincident};

/// Points in random order that fill the box, or [0, 1) on an open axis.
Cloud generate(Shape shape, std::int64_t count, const Space& space = {}, std::uint64_t seed = 1);

/// Three-dimensional points with these x, and y = z = 0.5.
Cloud alongX(const std::vector<double>& xs, const Space& space = {});

/// Every coordinate times `factor`, plus `shift`.
Cloud scaled(Cloud cloud, double factor, double shift = 0);

Cloud shuffled(const Cloud& cloud);

/// With distinct ids from `first` on, in an order unrelated to the points'.
Cloud withIds(Cloud cloud, std::int64_t first);

std::vector<double> randomValues(std::int64_t count, double low, double high, std::uint64_t seed = 2);

std::string describe(const Cloud& cloud);

}  // namespace kith::test
