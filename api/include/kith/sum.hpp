// Your own sum over each point's neighbours. docs/neighbour-sums.md is the guide.
//
// A host compiler makes code for trees on the CPU. nvcc makes code for both back ends.
#pragma once

#include "kith/internal/hash.hpp"
#include "kith/internal/search/sums/neighbour_pair.hpp"
#include "kith/tree.hpp"

#ifdef __CUDACC__
#include "kith/internal/search/sums/sum_kernels.cuh"
#endif

namespace kith {

#ifdef __CUDACC__
namespace gpu {

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, Kernel::kResidentBlocks)
    functorKernel(const __grid_constant__ typename Kernel::Arguments arguments) {
  Kernel::run(arguments);
}

/// As `CompiledSum::launch`. It uses your program's CUDA runtime, which alone knows these kernels.
template <class Functor, int Dimensions>
const char* launchFunctor(int which, std::int64_t blocks, const void* arguments, void* stream) {
  const auto kind = static_cast<SumKernel>(which);
  const auto kernel = kind == SumKernel::teams         ? functorKernel<SumTeams<Functor>>
                      : kind == SumKernel::reachGroups ? functorKernel<SumGroups<Functor, Dimensions, true>>
                                                       : functorKernel<SumGroups<Functor, Dimensions, false>>;
  void* parameter = const_cast<void*>(arguments);
  const cudaError_t status = cudaLaunchKernel(reinterpret_cast<const void*>(kernel), static_cast<unsigned>(blocks),
                                              kind == SumKernel::teams ? kSumTeamThreads : kWidth, &parameter, 0,
                                              stream != nullptr ? static_cast<cudaStream_t>(stream) : cudaStreamLegacy);
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

}  // namespace gpu
#define KITH_COMPILED_BY by_nvcc
#else
#define KITH_COMPILED_BY by_host_compiler
#endif

inline namespace KITH_COMPILED_BY {

/// Sums `functor` over the neighbours of each query, on all ranks. Collective. `Real` is the tree's precision.
///
///   struct Functor {
///     static constexpr int terms = 3;
///     KITH_HOST_DEVICE void operator()(const kith::NeighbourPair<Real>& pair, Real* term) const;
///   };
///
/// It is called once for each pair, on any rank and thread, and sets some of its `terms` values, which are zero before.
/// It must not throw, and must be trivially copyable and take at most 256 bytes. The sums do not depend on the order of
/// the calls. A GPU is quickest for trees of `Dimensions`, which is at most 4.
template <class Real, int Dimensions = 3, class Functor>
Sums sum(const Tree& tree, SumOptions options, const Functor& functor, const Sums& into = {}) {
  static_assert(Dimensions >= 1 && Dimensions <= 4);
  using Adapted = UserFunctor<Real, Functor>;
  const AnyFunctor bytes = AnyFunctor::of(Adapted{functor});
  CompiledSum compiled{KITH_INTERNAL_HASH, scalar_of<Real>, Dimensions, &bytes,
                       reinterpret_cast<void (*)()>(&addHits<Adapted>)};
#ifdef __CUDACC__
  compiled.launch = gpu::launchFunctor<Adapted, Dimensions>;
#endif
  options.terms = Functor::terms;
  return tree.sumCompiled(compiled, options, into);
}

}  // namespace KITH_COMPILED_BY
}  // namespace kith

#undef KITH_COMPILED_BY
