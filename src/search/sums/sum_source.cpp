#include "src/search/sums/sum_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kith {
namespace {

constexpr const char* kAroundUsersSource = R"(#include "src/search/sums/neighbour_pair.hpp"
namespace user {{
using Real = {};
[[maybe_unused]] constexpr int dimensions = {};
#line 1 "source"
{}
#line 1 "the end of the source"
struct Functor : kith::SourceConstants {{
  static constexpr int terms = {};
  __forceinline__ void operator()(const kith::NeighbourPair<Real>& pair, Real* term) const {{
    neighbour_terms(pair, constants, term);
  }}
}};
}}
)";

const char* typeOf(Scalar precision) { return precision == Scalar::float32 ? "float" : "double"; }

}  // namespace

FunctorSource libraryFunctor(const char* name, Scalar precision) {
  return {"kith::" + fmt::format(fmt::runtime(name), typeOf(precision))};
}

FunctorSource withSettings(const FunctorSource& functor, std::span<const int> settings) {
  return {fmt::format("kith::Settled<{}, {}>", functor.type, fmt::join(settings, ", ")), functor.definitions};
}

FunctorSource wrapSource(const std::string& source, Scalar precision, int dimensions, int terms) {
  return {"kith::UserFunctor<user::Real, user::Functor>",
          fmt::format(kAroundUsersSource, typeOf(precision), dimensions, source, terms)};
}

jit::KernelSource kernelSourceOf(const FunctorSource& functor, SumKernel kernel, int dimensions) {
  const bool isUsers = !functor.definitions.empty();
  return {"src/search/sums/sum_kernels.cuh",
          kernel == SumKernel::teams
              ? fmt::format("SumTeams<{}>", functor.type)
              : fmt::format("SumGroups<{}, {}, {}>", functor.type, dimensions, kernel == SumKernel::reachGroups),
          isUsers ? functor.definitions : "#include \"src/search/sums/kernel_sums.hpp\"\n", isUsers};
}

SumLauncher launcherOf(const Device& device, FunctorSource functor, int dimensions, BuiltSumKernels built) {
  return [=, &device, functor = std::move(functor)](SumKernel which, i64 blocks, const void* arguments) {
    const bool byTeams = which == SumKernel::teams;
    const void* const groups3D = which == SumKernel::reachGroups ? built.reachGroups3D : built.gatherGroups3D;
    const void* const groups = dimensions == 3 ? groups3D : nullptr;
    const jit::GpuKernel kernel(device, kernelSourceOf(functor, which, dimensions), byTeams ? built.teams : groups);
    if (!kernel && !byTeams) return false;
    kernel.launch(blocks, byTeams ? kSumTeamThreads : kWidth, arguments);
    return true;
  };
}

}  // namespace kith
