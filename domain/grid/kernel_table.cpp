#include "domain/grid/kernel_table.hpp"

#include <span>

namespace kith {
namespace {

/// The kernel's integral over the `free` coordinates that are left once the others put a point at this squared
/// distance from the centre, up to a constant factor.
double integrateOver(int free, const std::function<double(double)>& shape, double square) {
  constexpr int kSamples = 32;
  constexpr double kJustInside = 1 - 0x1p-40;
  const auto at = [&](double offset) { return shape(lesser(squareRoot(square + offset * offset), kJustInside)); };
  if (free == 0) return at(0);
  const double chord = squareRoot(greater(1 - square, 0.0));
  double sum = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const double offset = chord * (sample + 0.5) / kSamples;
    sum += at(offset) * (free == 2 ? offset : 1);
  }
  return sum * chord;
}

/// Fills in the masses and moments of a row that has its densities, and scales all to a mass of 1/2.
void accumulate(std::span<KernelNode> row) {
  for (int step = 0; step < kTableSteps; ++step) {
    const KernelNode& from = row[step];
    const double rise = row[step + 1].density - from.density;
    row[step + 1].mass = from.mass + from.density + rise / 2;
    row[step + 1].moment = from.moment + momentInStep(step, 1, from.density, rise);
  }
  const double total = 2 * row.back().mass;
  for (KernelNode& node : row) node = {node.mass / total, node.density / total, node.moment / total};
}

}  // namespace

std::vector<KernelNode> tabulateKernel(const std::function<double(double)>& shape, int dimensions) {
  std::vector<KernelNode> nodes(dimensions * kNodesForAxis);
  for (int axis = 0; axis < dimensions; ++axis) {
    // The first axis has only the section through the centre. The last row stays inside the kernel, to hold some mass.
    for (int section = 0; section <= (axis == 0 ? 0 : kTableSteps); ++section) {
      const double distance = lesser<double>(section, kTableSteps - 0.25) / kTableSteps;
      const auto row = std::span(nodes).subspan(axis * kNodesForAxis + section * kNodesInRow, kNodesInRow);
      for (int step = 0; step <= kTableSteps; ++step) {
        const double s = static_cast<double>(step) / kTableSteps;
        const double square = distance * distance + s * s * (1 - distance * distance);
        row[step].density = integrateOver(dimensions - 1 - axis, shape, square);
      }
      accumulate(row);
    }
  }
  return nodes;
}

}  // namespace kith
