// The pressure force of SPH. Each pair pushes its two particles equally and oppositely, so momentum is conserved.
#include <cmath>
#include <kith/sum.hpp>
#include <numbers>
#include <vector>

#include "example.hpp"

/// -m_i m_j (P_i / rho_i^2 grad W(h_i) + P_j / rho_j^2 grad W(h_j)), for an isothermal gas and the Wendland C2 kernel.
struct PressureForce {
  static constexpr int terms = 3;
  enum { mass, density };  // the attributes, in the order in which they are given

  double soundSpeed;

  /// -(P / rho^2) W'(r, h) / r
  KITH_HOST_DEVICE double push(double r, double h, double rho) const {
    const double v = r < h ? 1 - r / h : 0;
    return soundSpeed * soundSpeed / rho * 210 / std::numbers::pi * v * v * v / (h * h * h * h * h);
  }

  KITH_HOST_DEVICE void operator()(const kith::NeighbourPair<double>& pair, double* force) const {
    const double r = pair.distance();
    const double both =
        push(r, pair.query_radius, pair.query[density]) + push(r, pair.neighbour_radius, pair.neighbour[density]);
    const double strength = pair.query[mass] * pair.neighbour[mass] * both;
    for (int axis = 0; axis < 3; ++axis) force[axis] = -strength * pair.separation[axis];
  }
};

void findForces(const kith::Context& context) {
  // A gas of unit mass, whose density rises and falls along x.
  constexpr std::int64_t total = 30000;
  std::vector<double> positions;
  for (std::int64_t i = context.rank(); i < total; i += context.ranks()) {
    const double x = evenly(i, 0);
    positions.insert(positions.end(), {x + 0.05 * std::sin(2 * std::numbers::pi * x), evenly(i, 1), evenly(i, 2)});
  }
  const std::int64_t n = std::ssize(positions) / 3;
  const double mass = 1.0 / total;
  const auto masses = kith::Field::strided(&mass, n, 0);

  const kith::Tree tree(context, kith::Points::interleaved(positions.data(), n), {.box = kith::Box::periodic(1)});
  const kith::Densities gas =
      tree.density({.k = 100, .kernel = kith::SphKernel::wendland_c2, .masses = masses, .weighted = true});
  const kith::SumOptions options{.radii = gas.smoothing_lengths.field(),
                                 .mode = kith::SumMode::symmetric,
                                 .attributes = {masses, gas.densities.field()}};
  const kith::Array forces = kith::sum<double>(tree, options, PressureForce{.soundSpeed = 1}).sums;

  double sums[3]{};  // of the forces along x: all, their sizes, and their parts in phase with the wave
  for (std::int64_t i = 0; i < n; ++i) {
    const double force = forces.as<double>()[3 * i];
    sums[0] += force;
    sums[1] += std::abs(force);
    sums[2] += force * std::sin(2 * std::numbers::pi * positions[3 * i]);
  }
  MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (context.rank() == 0) std::printf("net force %.3g of %.3g, in phase %.6f\n", sums[0], sums[1], sums[2]);
}

int main(int argc, char** argv) { return runExample(argc, argv, findForces); }
