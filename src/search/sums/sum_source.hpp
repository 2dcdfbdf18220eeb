// Compiles the GPU's kernels for a functor at run time.
#pragma once

#include <span>
#include <string>

#include "src/jit/gpu_kernel.hpp"
#include "src/search/sums/sums.hpp"

namespace kith {

/// A functor as text.
struct FunctorSource {
  std::string type;
  std::string definitions;  ///< Empty for the library's own functors.
};

/// One of those in "src/search/sums/kernel_sums.hpp". Its `name` has {} in place of the precision.
FunctorSource libraryFunctor(const char* name, Scalar precision);

/// The same functor as a `Settled` one.
FunctorSource withSettings(const FunctorSource& functor, std::span<const int> settings);

/// The functor of a user's `source`, which defines this function, and may use the names `Real` and `dimensions`:
///
///   void neighbour_terms(const kith::NeighbourPair<Real>& pair, const double* constants, Real* term)
///
/// Its members are `SourceConstants`.
FunctorSource wrapSource(const std::string& source, Scalar precision, int dimensions, int terms);

jit::KernelSource kernelSourceOf(const FunctorSource& functor, SumKernel kernel, int dimensions);

/// Those of a functor's kernels that were compiled with the library.
struct BuiltSumKernels {
  const void* gatherGroups3D = nullptr;
  const void* reachGroups3D = nullptr;
  const void* teams = nullptr;
};

/// Compiles each other kernel when it is first launched. `device` must outlive the result.
SumLauncher launcherOf(const Device& device, FunctorSource functor, int dimensions, BuiltSumKernels built = {});

}  // namespace kith
