// The normals of a scanned surface, from the moments of each point's nearest neighbours.
#include <algorithm>
#include <array>
#include <cmath>
#include <kith/sum.hpp>
#include <vector>

#include "example.hpp"

/// x, y, z, and then xx, xy, xz, yy, yz, zz, measured from the query.
struct Moments {
  static constexpr int terms = 9;

  KITH_HOST_DEVICE void operator()(const kith::NeighbourPair<float>& pair, float* term) const {
    for (int a = 0, next = 3; a < 3; ++a) {
      term[a] = pair.separation[a];
      for (int b = a; b < 3; ++b) term[next++] = pair.separation[a] * pair.separation[b];
    }
  }
};

using Vector = std::array<double, 3>;

double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/// The direction in which k points spread least. Where they are nearly flat, it is across the covariance's rows.
Vector normalOf(const float* moments, int k) {
  std::array<Vector, 3> covariance{};
  for (int a = 0, next = 3; a < 3; ++a) {
    for (int b = a; b < 3; ++b) {
      covariance[a][b] = covariance[b][a] = moments[next++] - static_cast<double>(moments[a]) * moments[b] / k;
    }
  }
  Vector best{};
  for (int row = 0; row < 3; ++row) {
    const Vector& u = covariance[row];
    const Vector& v = covariance[(row + 1) % 3];
    const Vector across{u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
    if (dot(across, across) > dot(best, best)) best = across;
  }
  const double length = std::sqrt(dot(best, best));
  return {best[0] / length, best[1] / length, best[2] / length};
}

void findNormals(const kith::Context& context) {
  constexpr int k = 16;
  std::vector<float> scan;  // of the surface z = sin(3 x) cos(2 y) / 4
  for (std::int64_t i = context.rank(); i < 30000; i += context.ranks()) {
    const auto x = static_cast<float>(evenly(i, 0));
    const auto y = static_cast<float>(evenly(i, 1));
    scan.insert(scan.end(), {x, y, std::sin(3 * x) * std::cos(2 * y) / 4});
  }
  const std::int64_t n = std::ssize(scan) / 3;
  const kith::Tree tree(context, kith::Points::interleaved(scan.data(), n));
  const kith::Array moments = kith::sum<float>(tree, {.k = k}, Moments{}).sums;

  double worst = 0;
  for (std::int64_t i = 0; i < n; ++i) {
    const double x = scan[3 * i];
    const double y = scan[3 * i + 1];
    const Vector right{-0.75 * std::cos(3 * x) * std::cos(2 * y), 0.5 * std::sin(3 * x) * std::sin(2 * y), 1};
    const Vector normal = normalOf(&moments.as<float>()[Moments::terms * i], k);
    worst = std::max(worst, std::acos(std::min(std::abs(dot(normal, right)) / std::sqrt(dot(right, right)), 1.0)));
  }
  MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (context.rank() == 0) std::printf("the worst normal is off by %.4f radians\n", worst);
}

int main(int argc, char** argv) { return runExample(argc, argv, findNormals); }
