// Makes a `SumFunction` of one of the library's functors.
#pragma once

#include <type_traits>

#include "src/search/sums/kernel_sums.hpp"
#include "src/search/sums/sums.hpp"

#ifdef __CUDACC__
#include "src/search/gpu/variants.cuh"
#include "src/search/sums/sum_kernels.cuh"
#include "src/search/sums/sum_source.hpp"
#endif

namespace kith::KITH_BACKEND {

/// The library holds the general search for every functor, and the group traversal for float32 densities in 3-D.
template <class Functor, class Real = typename Functor::Real>
SumFunction<Real> functionOf([[maybe_unused]] const Device& device, const Functor& functor,
                             [[maybe_unused]] int dimensions) {
  SumFunction<Real> function{Functor::kTerms, AnyFunctor::of(functor)};
#ifdef __CUDACC__
  BuiltSumKernels kernels{.teams = built<SumTeams<Functor>>()};
  if constexpr (std::is_same_v<Functor, WeightedKernel<float, 1>>) {
    kernels.gatherGroups3D = built<SumGroups<Functor, 3, false>>();
    kernels.reachGroups3D = built<SumGroups<Functor, 3, true>>();
  }
  FunctorSource source = libraryFunctor(Functor::kName, scalar_of<Real>);
  if constexpr (std::is_base_of_v<PairSlopes<Real>, Functor>) source = withSettings(source, functor.settings().values);
  function.launch = launcherOf(device, source, dimensions, kernels);
#else
  function.addHits = addHits<Functor>;
#endif
  return function;
}

}  // namespace kith::KITH_BACKEND
