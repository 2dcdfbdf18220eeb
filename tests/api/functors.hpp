// The functors of sums_test.cpp. Where there is CUDA, nvcc compiles them, as it would in a user's program.
#pragma once

#include "kith/tree.hpp"

namespace kith::test {

/// Each pair adds 1; the product of the query's first attribute and the neighbour's second; the separation on the first
/// and the last axis; the square; and the radius of the neighbour or, if that has none, the query.
inline constexpr int kProbeTerms = 6;

Sums probe(const Tree& tree, const SumOptions& options, Scalar precision);

}  // namespace kith::test
