#include "check/trial.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "check/reference.hpp"
#include "io/arrays/host_arrays.hpp"
#include "support/require.hpp"

namespace kith::cli::check {
namespace {

constexpr std::int64_t kNeighbours = 16;

/// The first row in which two arrays in host memory differ, or -1.
std::int64_t firstDifference(const Array& found, const Array& right) {
  if (found.bytes() != right.bytes()) return 0;
  const std::size_t rowBytes = right.columns() * sizeOf(right.type());
  const auto rowOf = [&](const Array& array, std::int64_t row) {
    return static_cast<const std::byte*>(array.data()) + row * rowBytes;
  };
  for (std::int64_t row = 0; row < right.rows(); ++row) {
    if (std::memcmp(rowOf(found, row), rowOf(right, row), rowBytes) != 0) return row;
  }
  return -1;
}

}  // namespace

Trial::Trial(const Problem& problem, Scalar type, int rank) : problem_(problem), share_(problem.shareOf(rank)) {
  if (type == Scalar::float32) {
    solve<float>();
  } else {
    solve<double>();
  }
}

template <class Real>
void Trial::solve() {
  Reference<Real> reference(problem_);
  radius_ = reference.radius();
  positions_ = io::hostArray(share_.count, 3, scalar_of<Real>);
  right_.nearest.distances = io::hostArray(share_.count, kNeighbours, scalar_of<Real>);
  right_.nearest.indices = io::hostArray(share_.count, kNeighbours, Scalar::int64);
  right_.labels = io::hostArray(share_.count, 1, Scalar::int64);
  right_.counts = io::hostArray(share_.count, 1, Scalar::int64);

  for (std::int64_t row = 0; row < share_.count; ++row) {
    const std::int64_t index = share_.first + row;
    std::ranges::copy(problem_.positionOf<Real>(index), &positions_.as<Real>()[3 * row]);
    std::int64_t at = row * kNeighbours;
    for (const auto& [square, neighbour] : reference.nearest(index, kNeighbours)) {
      right_.nearest.distances.as<Real>()[at] = std::sqrt(square);
      right_.nearest.indices.as<std::int64_t>()[at++] = neighbour;
    }
    right_.labels.as<std::int64_t>()[row] = reference.label(index);
    const auto inRange = reference.inRange(index);
    right_.counts.as<std::int64_t>()[row] = std::ssize(inRange);
    right_.pairs += std::ranges::count_if(inRange, [](const auto& other) { return other.first > 0; });
  }
}

Tree Trial::build(const Context& context, const Array& positions) const {
  return {context, io::pointsOf(positions), {.box = problem_.box()}};
}

Answers Trial::ask(const Tree& tree) const {
  Answers answers;
  answers.nearest = tree.knn({.k = kNeighbours});
  answers.labels = tree.fof({.link_length = radius_});
  answers.counts = tree.radiusCounts({.radius = radius_});
  answers.pairs = tree.pairs({.edges = {0, radius_}}).counts.front();
  return answers;
}

void Trial::compare(comm::Communicator& ranks, Context& context, const Answers& answers,
                    const std::string& when) const {
  ranks.guard([&] {
    const auto same = [&](const char* what, const Array& found, const Array& right) {
      const std::int64_t row = firstDifference(context.copy(found, Memory::host), right);
      if (row < 0) return;
      fail(ErrorCode::internal, "the {} are wrong {}, at point {} on rank {}; do not use this installation", what, when,
           share_.first + row, ranks.rank());
    };
    same("neighbours", answers.nearest.indices, right_.nearest.indices);
    same("distances", answers.nearest.distances, right_.nearest.distances);
    same("groups", answers.labels, right_.labels);
    same("radius counts", answers.counts, right_.counts);
    if (ranks.sum(right_.pairs) != 2 * answers.pairs) {
      fail(ErrorCode::internal, "the pair counts are wrong {}; do not use this installation", when);
    }
  });
}

}  // namespace kith::cli::check
