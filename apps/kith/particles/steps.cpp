#include "particles/steps.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "io/arrays/host_arrays.hpp"
#include "particles/random.hpp"
#include "support/thread_team.hpp"

namespace kith::cli {

Array afterStep(comm::Communicator& ranks, const Array& positions, const Box& box, Step step, int threads) {
  const auto dimensions = static_cast<int>(positions.columns());
  const io::Ranges ranges = io::rangesOf(ranks, positions);
  const std::int64_t first = ranks.offsets(positions.rows())[ranks.rank()];
  Array moved = io::hostArray(positions.rows(), dimensions, positions.type());

  io::visitReals(positions, [&]<class Real>(std::span<const Real> before) {
    const std::span<Real> after = moved.as<Real>();
#pragma omp parallel for num_threads(usableThreads(threads))
    for (std::int64_t row = 0; row < positions.rows(); ++row) {
      Random random(~std::uint64_t{0} / 5 + step.number, first + row);  // unlikely to have made the points
      std::array<double, max_dimensions> direction{};
      double square = std::numeric_limits<double>::min();
      for (int axis = 0; axis < dimensions; ++axis) {
        direction[axis] = random.normal();
        square += direction[axis] * direction[axis];
      }
      for (int axis = 0; axis < dimensions; ++axis) {
        double x = before[row * dimensions + axis] + step.length * direction[axis] / std::sqrt(square);
        if (const double period = box.lengths[axis]; period > 0) {
          const bool centred = ranges.low[axis] < 0 && ranges.high[axis] <= period / 2;
          x -= period * std::floor(x / period + (centred ? 0.5 : 0));
        }
        after[row * dimensions + axis] = static_cast<Real>(x);
      }
    }
  });
  return moved;
}

}  // namespace kith::cli
