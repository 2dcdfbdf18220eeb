#include "tests/support/sight_oracle.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kith::test {
namespace {

template <class Real>
Real dot(const std::array<Real, 3>& a, const std::array<Real, 3>& b) {
  return std::fma(a[2], b[2], std::fma(a[1], b[1], a[0] * b[0]));
}

std::int64_t binAmong(const std::vector<double>& edges, double square, bool includesFirst) {
  if (square > edges.back()) return -1;
  if (includesFirst && square == edges.front()) return 0;
  return std::ranges::lower_bound(edges, square) - edges.begin() - 1;
}

}  // namespace

SightOracle::SightOracle(const Oracle& oracle, const Cloud& cloud, const PairOptions& options)
    : oracle_(oracle),
      cloud_(cloud),
      options_(options),
      first_(options.edges),
      second_(options.mu_edges.empty() ? options.pi_edges : options.mu_edges) {
  for (double& edge : first_) edge = oracle.squareOf(edge);
  for (double& edge : second_) edge = oracle.squareOf(edge);
}

template <class Real>
std::int64_t SightOracle::binOf(const double* a, const double* b) const {
  std::array<Real, 3> apart{};
  std::array<Real, 3> across{};
  Real pi = 0;  // squared, as are the coordinates below
  if (options_.line_of_sight == LineOfSight::midpoint) {
    std::array<Real, 3> line{};
    for (int axis = 0; axis < 3; ++axis) {
      apart[axis] = static_cast<Real>(a[axis]) - static_cast<Real>(b[axis]);
      line[axis] = static_cast<Real>(a[axis]) + static_cast<Real>(b[axis]);
    }
    const Real share = dot(line, line) < std::numeric_limits<Real>::min() ? 0 : dot(apart, line) / dot(line, line);
    for (int axis = 0; axis < 3; ++axis) across[axis] = std::fma(-share, line[axis], apart[axis]);
    pi = share * dot(apart, line);
  } else {
    for (int axis = 0; axis < 3; ++axis) apart[axis] = static_cast<Real>(oracle_.separation(a[axis], b[axis], axis));
    const auto along = static_cast<int>(options_.line_of_sight);
    across = apart;
    across[along] = 0;
    pi = apart[along] * apart[along];
  }
  const Real s = dot(apart, apart);
  const Real rp = std::min(dot(across, across), s);
  const Real mu = s > 0 ? std::min<Real>(pi / s, 1) : 0;
  const bool hasMu = !options_.mu_edges.empty();
  const std::int64_t row = binAmong(first_, hasMu ? s : rp, options_.include_zero);
  const std::int64_t column = binAmong(second_, hasMu ? mu : pi, true);
  return row < 0 || column < 0 ? -1 : row * (std::ssize(second_) - 1) + column;
}

std::vector<std::int64_t> SightOracle::binsOf(std::span<const double> query, std::int64_t count) const {
  const Oracle::Position from = oracle_.inFrame(query);
  std::vector<std::int64_t> bins(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const double* const to = oracle_.point(i);
    bins[i] = cloud_.space.type == Scalar::float32 ? binOf<float>(from.data(), to) : binOf<double>(from.data(), to);
  }
  return bins;
}

}  // namespace kith::test
